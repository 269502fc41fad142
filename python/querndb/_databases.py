"""The databases of the process: how to connect to one, the default connection, and what a fork does to them."""

from __future__ import annotations

import os
import weakref

from querndb import _core
from querndb._connection import Connection
from querndb._errors import InvalidInputException, NotImplementedException
from querndb._quoting import quote_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from querndb.cluster import Cluster

_databases: weakref.WeakSet[_core.Database] = weakref.WeakSet()
_named_databases: weakref.WeakValueDictionary[str, _core.Database] = weakref.WeakValueDictionary()
_default: list[Connection] = []


def connect(
    database: str | os.PathLike[str] = ":memory:",
    read_only: bool = False,
    config: Mapping[str, object] | None = None,
    *,
    cluster: str | Cluster | None = None,
) -> Connection:
    """A connection to a new database in memory. Connections to ":memory:NAME" share one. `config` holds settings.

    With `cluster`, large queries run on Ray: it is "auto", an address, or a `querndb.cluster.Cluster`.
    """
    name = os.fspath(database)
    if name == ":default:":
        return default_connection()
    if read_only or (name and not name.startswith(":memory:")):
        raise NotImplementedException("Quern has no database files, and so no read-only mode. Keep data in Parquet")
    engine = _named_databases.get(name) or _core.Database()
    if name.removeprefix(":memory:"):
        engine = _named_databases.setdefault(name, engine)
    _databases.add(engine)
    connection = Connection(engine.connect())
    for setting, value in (config or {}).items():
        connection._run(f"SET {quote_name(setting)} = ?", [value])
    if cluster is not None:
        from querndb.cluster import Cluster

        if not isinstance(cluster, (str, Cluster)):
            raise InvalidInputException(f"cluster must be an address or a Cluster, not {type(cluster).__name__}")
        connection._session.set_cluster((Cluster(cluster) if isinstance(cluster, str) else cluster)._join())
    return connection


def default_connection() -> Connection:
    """The connection that the module's functions use. It is made on first use, and again after it is closed."""
    if _default and _default[0]._open_session is None:
        _default.clear()
    if not _default:
        _default.append(connect())  # If threads race here, all take the first.
    return _default[0]


def set_default_connection(connection: Connection) -> None:
    """Makes the module's functions use `connection`."""
    _default[:] = [connection]


def _for_each_database(action: Callable[[_core.Database], None]) -> Callable[[], None]:
    def run() -> None:
        for database in list(_databases):
            action(database)

    return run


os.register_at_fork(after_in_child=_core.count_fork)
os.register_at_fork(
    before=_for_each_database(_core.Database.before_fork),
    after_in_parent=_for_each_database(_core.Database.after_fork_in_parent),
    after_in_child=_for_each_database(_core.Database.after_fork_in_child),
)
