# What run.sh and windows.sh share. `once` keeps its stamps in $prefix.

conda=$(type -P micromamba mamba conda | sed -n 1p || true)

fail() {
    echo "$1" >&2
    exit 1
}

# once NAME LIST COMMAND...: run the command, unless it has already succeeded for this list of packages.
once() {
    local stamp=$prefix/.installed-$1 list=$2
    shift 2
    [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$list" ] && return
    "$@" >&2
    echo "$list" >"$stamp"
}

# apt_install PACKAGE...: install those that are missing and that this release has.
apt_install() {
    local package sudo="" missing=() offered=()
    for package; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    for package in "${missing[@]}"; do
        [ -z "$(apt-cache madison "$package")" ] || offered+=("$package")
    done
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${offered[@]}"
}
