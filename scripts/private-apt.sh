# shellcheck shell=bash
# For scripts that fetch another release's or CPU's packages, and leave the system's apt alone.
# private_apt DIRECTORY SUITE ARCHITECTURE sets apt_options. Downloads go to DIRECTORY/archives.
private_apt() {
    mkdir -p "$1"/{lists/partial,archives/partial,empty}
    echo "deb ${DEBIAN_MIRROR:-http://deb.debian.org/debian} $2 main" >"$1/sources.list"
    apt_options=(
        -qq -o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/empty"
        -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o Dir::State::Status=/dev/null
        -o "APT::Architecture=$3" -o "APT::Architectures=$3" -o Acquire::Languages=none
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true
    )
    apt-get "${apt_options[@]}" update
}
