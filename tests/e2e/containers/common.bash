# shellcheck shell=bash
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../batch/common.bash"
need python3 zstd

# images <PYTHON: runs it with the names of images.py.
images() { PYTHONPATH=$TESTS/e2e/containers python3 -B -c "from images import *; $(printf '\n%s' "$(cat)")"; }

# unpack ARCHIVE TAG FOLDER: skopeo reads either form, and umoci applies the layers.
unpack() {
  local transport=oci-archive rootless=()
  [[ $1 != *docker* ]] || transport=docker-archive
  [ "$(id -u)" = 0 ] || rootless=(--rootless)
  skopeo --insecure-policy copy -q --dest-compress-format gzip "$transport:$1:$2" "oci:$3.layout:image"
  umoci --log error unpack "${rootless[@]}" --image "$3.layout:image" "$3"
}
