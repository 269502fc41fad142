# Sourced by each script: finds the checkout, and provides the packages and the Python that the script needs.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Each entry is "DEBIAN_PACKAGE KIND NAME...". Other systems are probed for any one of the NAMEs: a program, a
# pkg-config module or a header. KIND "optional" is installed on Debian 12 and not asked for elsewhere.
library_packages=(
  "pkgconf program pkg-config"
  "libbrotli-dev module libbrotlidec" "libcctz-dev header cctz/time_zone.h" "libdeflate-dev module libdeflate"
  "libfast-float-dev header fast_float/fast_float.h" "libfmt-dev module fmt" "libhwy-dev module libhwy"
  "liblz4-dev module liblz4" "libre2-dev module re2" "libsimdjson-dev header simdjson.h"
  "libsnappy-dev header snappy.h" "libutf8proc-dev module libutf8proc" "libxxhash-dev module libxxhash"
  "libcurl4-openssl-dev header curl/curl.h"
  "libzstd-dev module libzstd" "libisal-dev module libisal"
  "flatbuffers-compiler program flatc" "libflatbuffers-dev header flatbuffers/flatbuffers.h"
  "libprotozero-dev header protozero/pbf_reader.hpp" "libedit-dev module libedit"
)
build_packages=(
  "clang-19 program ${CXX:-clang++-19} c++" "lld-19 optional" "ccache optional" "patchelf optional" "tzdata optional"
  "cmake program cmake" "ninja-build program ninja" "${library_packages[@]}" "libgtest-dev header gtest/gtest.h"
)
python_packages=("python3 program python3" "python3-dev optional" "python3-venv optional" "ca-certificates optional")
java_packages=("openjdk-17-jre-headless optional") # For Spark, whose tests are skipped without it.
sanitizer_packages=("libclang-rt-19-dev optional" "llvm-19 optional") # The second names the frames of a report.
lint_packages=("clang-tidy-19 program clang-tidy-19" "clang-format-14 program clang-format-14" "git program git")

is_debian_12() { [ -r /etc/os-release ] && (. /etc/os-release && [ "${ID:-} ${VERSION_ID:-}" = "debian 12" ]); }

is_present() {
  local kind=$1 name
  [ "$kind" = optional ] && return
  for name in "${@:2}"; do
    case $kind in
      program) command -v "$name" ;;
      module) pkg-config --exists "$name" ;;
      header) echo "#include <$name>" | ${CXX:-c++} ${CPPFLAGS:-} ${CXXFLAGS:-} -std=c++20 -E -xc++ - ;;
    esac >/dev/null 2>&1 && return
  done
  return 1
}

# name_missing_packages ENTRY...: stops if any is missing.
name_missing_packages() {
  local entry missing=()
  for entry in "$@"; do is_present ${entry#* } || missing+=("${entry%% *}"); done
  [ ${#missing[@]} -eq 0 ] && return
  echo "Install these Debian packages, or your system's equivalents: ${missing[*]}" >&2
  exit 1
}

# require_packages ENTRY...: installs what is missing on Debian 12, and elsewhere stops and names it.
require_packages() {
  local entry missing=() installed as_root=()
  is_debian_12 || { name_missing_packages "$@" && return; }
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "${@%% *}" 2>/dev/null || true)
  for entry in "${@%% *}"; do grep -qx "$entry installed" <<<"$installed" || missing+=("$entry"); done
  [ ${#missing[@]} -eq 0 ] && return
  if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || { echo "As root, run: apt-get install ${missing[*]}" >&2 && exit 1; }
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# configure PRESET: makes build/PRESET unless it is there.
configure() {
  require_packages "${build_packages[@]}"
  case $1 in asan | tsan | fuzz) require_packages "${sanitizer_packages[@]}" ;; esac
  [ -f "$root/build/$1/build.ninja" ] && return
  if [ -z "${CXX:-}" ] && command -v clang++-19 >/dev/null; then
    # Only the compiler that CI uses is known to give no warnings.
    CXX=clang++-19 cmake -S "$root" --preset "$1" --log-level=WARNING -DQUERN_WARNINGS_AS_ERRORS=ON >&2
  else
    cmake -S "$root" --preset "$1" --log-level=WARNING >&2
  fi
}

# require_python NAME REQUIREMENTS: sets $python to an interpreter with those packages. That is $QUERN_PYTHON if set,
# or else build/venv-NAME, which is brought up to date when the requirements change or it is a week old.
require_python() {
  python=${QUERN_PYTHON:-}
  [ -n "$python" ] && return
  require_packages "${python_packages[@]}"
  local environment=$root/build/venv-$1
  local stamp=$environment/requirements.txt
  python=$environment/bin/python
  cmp -s "$2" "$stamp" && [ -z "$(find "$stamp" -mtime +6)" ] && return
  echo "Installing the Python packages of $2" >&2
  [ -x "$environment/bin/pip" ] || python3 -m venv "$environment"
  "$python" -m pip install --quiet --disable-pip-version-check --upgrade -r "$2" >&2
  cp "$2" "$stamp"
}

# configure_python PRESET: adds the Python package to build/PRESET, for the interpreter that runs the tests.
configure_python() {
  configure "$1"
  require_python test "$root/tests/requirements.txt"
  grep -qxF "Python_EXECUTABLE:FILEPATH=$python" "$root/build/$1/CMakeCache.txt" && return
  cmake -S "$root" -B "$root/build/$1" --log-level=WARNING -U '*Python*' -DQUERN_BUILD_PYTHON=ON \
    -DPython_EXECUTABLE:FILEPATH="$python" >&2
}

# find_minio: exports QUERN_MINIO, the S3 server of tests and benchmarks, if it is installed or micromamba can fetch it.
find_minio() {
  local own=$root/build/minio
  if [ -z "${QUERN_MINIO:-}" ] && [ ! -x "$own/bin/minio" ] && command -v micromamba >/dev/null; then
    echo "Installing MinIO from conda-forge" >&2
    micromamba create --quiet --yes --prefix "$own" --channel conda-forge minio-server >&2
  fi
  export QUERN_MINIO=${QUERN_MINIO:-$(PATH=$own/bin:$PATH command -v minio || true)}
}

# find_velox: exports QUERN_VELOX_PYTHON, an interpreter with pyvelox on the platforms that have it.
find_velox() {
  export QUERN_VELOX_PYTHON=${QUERN_VELOX_PYTHON:-$(
    QUERN_PYTHON='' require_python velox "$root/tests/dialects/velox-requirements.txt" && echo "$python"
  )}
}

# take_preset ARGUMENT: sets $preset, and succeeds if ARGUMENT named it.
take_preset() {
  preset=release
  case $1 in release | debug | asan | tsan | fuzz) preset=$1 ;; *) return 1 ;; esac
}
