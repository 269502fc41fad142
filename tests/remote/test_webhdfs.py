"""WebHDFS, against a mock of the three operations that Hadoop's REST specification describes."""

import json
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from remote.servers import Reply


@pytest.fixture
def files(server):
    """The contents by path."""
    contents = {}

    def status_of(path, name=""):
        kind = "FILE" if path in contents else "DIRECTORY"
        return {"type": kind, "length": len(contents.get(path, b"")), "modificationTime": 7, "pathSuffix": name}

    def answer(request):
        url = urlsplit(request.path)
        path, query = unquote(url.path).removeprefix("/webhdfs/v1").rstrip("/"), dict(parse_qsl(url.query))
        names = sorted({file[len(path) + 1 :].split("/")[0] for file in contents if file.startswith(path + "/")})
        if query.get("user.name") != "analyst":
            return Reply(403, json.dumps({"RemoteException": {"message": "Permission denied"}}).encode())
        if path not in contents and not names:
            return Reply(404)
        if query["op"] == "GETFILESTATUS":
            return Reply(200, json.dumps({"FileStatus": status_of(path)}).encode())
        if query["op"] == "LISTSTATUS":
            listing = [status_of(f"{path}/{name}", name) for name in names]
            return Reply(200, json.dumps({"FileStatuses": {"FileStatus": listing}}).encode())
        if "datanode" not in query:
            return Reply(307, headers={"Location": f"http://{server.address}{request.path}&datanode=1"})
        return Reply(200, contents[path][int(query["offset"]) :][: int(query["length"])])

    server.answer = answer
    return contents


def test_reads_files_and_folders(quern, server, files, parquet_bytes):
    files.update({"/t/a b/1.parquet": parquet_bytes, "/t/2.parquet": parquet_bytes, "/u.parquet": parquet_bytes})
    for path, count in {"t": "400000", "t/*.parquet": "200000", "t/a b/1.parquet": "200000", "**": "600000"}.items():
        query = f"SELECT count(len(text)) FROM read_parquet('webhdfs://{server.address}/{path}')"
        assert quern.rows("SET webhdfs_user = 'analyst';" + query) == [(count,)]
    assert "Permission denied" in quern.error(query)


def test_change_during_a_read_is_an_error(quern, server, files, monkeypatch):
    monkeypatch.setenv("HADOOP_USER_NAME", "analyst")
    answer = server.answer

    def grow_and_answer(request):
        files["/a.csv"] = b"n\n" + b"1\n" * len(server.requests)
        return answer(request)

    server.answer = grow_and_answer
    assert "changed while it was read" in quern.error(f"FROM 'webhdfs://{server.address}/a.csv'")
