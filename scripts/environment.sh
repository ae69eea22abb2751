# Sourced by the other scripts. It enters the checkout and makes sure that uv is on the PATH.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/.tools/bin:$PATH"
# Container images often set this, and Airflow then takes twice as long to start.
unset PYTHONDONTWRITEBYTECODE

if ! uv --version >/dev/null 2>&1; then
  echo "Installing uv into .tools" >&2
  python3 -m pip install --quiet --disable-pip-version-check --target .tools uv
fi

from_debian() {
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
}

# Installs the package $2 from conda-forge into the folder $1.
conda_forge() {
  command -v micromamba >/dev/null || { echo "Install micromamba, to get $2." >&2; exit 1; }
  micromamba create -q -y -p "$1" --override-channels -c conda-forge "$2"
}

supported_pythons() {
  grep -oP 'Programming Language :: Python :: \K3\.\d+' pyproject.toml | sort -V
}

# Prints the path of conda-forge's Python of that version, which it installs if it must.
conda_python() {
  local prefix=$PWD/.tools/python-$1
  [[ -x $prefix/bin/python ]] || conda_forge "$prefix" "python=$1" >&2 || return
  echo "$prefix/bin/python"
}

# Makes a missing virtual environment from conda-forge's build of the oldest supported Python.
# Airflow takes a fifth less CPU on it than on a Python that pyenv compiles with no optimizations.
# Without micromamba, `uv sync` makes the environment from whichever Python it finds.
prefer_optimized_python() {
  if [[ ! -d $1 ]] && command -v micromamba >/dev/null; then
    local python
    python=$(conda_python "$(supported_pythons | sed -n 1p)")
    uv venv --quiet --python "$python" "$1"
  fi
}

# The `kerberos` extra is compiled against MIT's library.
sync_with_kerberos() {
  command -v krb5-config >/dev/null || from_debian libkrb5-dev gcc python3-dev
  uv sync --locked --all-extras
}
