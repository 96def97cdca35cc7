#!/bin/bash
# A bad archive fails with its cause, and costs no other input. Other tar archives are passed over.
# shellcheck source=tests/e2e/containers/common.bash
. "$(dirname "$0")/common.bash"

sample program
mkdir -p root near/layout
images <<'END' >expected
program = entry('bin/program', read('program'))
layers = [tar(program)]

def case(name, archive, cause):
    archive.write(f'root/{name}.tar')
    print(f'{name}.tar', cause)

def spoiled(archive, size):
    name = next(name for name, data in archive.items() if isinstance(data, bytes) and size(len(data)))
    archive[name] = archive[name][:-9] + b'1' + archive[name][-8:]
    return archive

def without(archive, suffix):
    return Archive({name: value for name, value in archive.items() if not name.endswith(suffix)})

def listed(**changes):
    archive = old_docker(layers)
    archive['manifest.json'][0].update(changes)
    return archive

def header(name, size):
    return entry(name, size=size)[0].tobuf(tarfile.PAX_FORMAT)

oci(layers).write('root/sound.tar')
case('blob', spoiled(oci(layers), lambda size: size > 1000), 'does not match its digest')
case('plain', spoiled(old_docker(layers), lambda size: size > 1000), 'does not match its digest in the configuration')
case('config', spoiled(old_docker(layers), lambda size: 100 < size < 1000), '.json does not match its digest')
case('diff-id', oci(layers, configuration([tar()])), 'does not match its digest in the configuration')
case('count', oci(layers, configuration(layers * 2)), 'lists 2 layers, but its manifest 1')
case('absent', without(old_docker(layers), 'layer.tar'), 'it lacks')
case('no-list', without(old_docker(layers), 'manifest.json'), 'neither manifest.json nor index.json')
case('json', Archive(oci(layers), **{'index.json': b'{'}), 'index.json is not JSON')
case('size', oci(layers).top({**oci(layers)['index.json']['manifests'][0], 'size': 1}), 'has another size')
case('digest', Archive().top({'mediaType': OCI + 'manifest.v1+json', 'digest': 'sha256:../../x'}), 'is no SHA-256')
case('no-tar', oci([b'text' * 1000]), 'the layer blobs/sha256/')
case('short-file', oci([layers[0][:512 + len(program[1]) - 10]]), 'it ends in the middle of a file')
case('outside', oci([tar(entry('bin/../../../escaped', b'text'))]), 'leads outside the root')
case('link-outside', oci([tar(hard_link('name', '../program'))]), 'leads outside the root')
case('whiteout', oci([tar(entry('.wh...'))]), 'leads outside its folder')
case('listed-outside', listed(Layers=['../sound.tar']), 'outside the archive')
case('member-outside', Archive(listed(), link=symlink('link', '../sound.tar')), 'leads outside the archive')
case('dangling', oci([tar(hard_link('name', 'nothing'))]), 'is no file in its layers')
case('loop', oci([tar(symlink('a', 'b'), symlink('b', 'a'), entry('a/file'))]), 'not through folders')
case('bomb', oci([header('zeros', 5 << 30)]), 'unpack to more than the limit')
case('padding', oci([layers[0] + bytes(20 << 20)], compression='zstd'), 'far beyond its last file')
case('document', Archive(oci(layers), **{'index.json': b' ' * (9 << 20)}), 'exceeds the limit of 8 MiB')
deep = oci(layers)
for _ in range(20):
    deep.top(deep.index(*deep['index.json']['manifests'] * 9))
    deep['index.json']['manifests'] = deep['index.json']['manifests'][:1]
case('deep', deep, 'limit of 16 levels')
case('cut', old_docker(layers), 'it ends in the middle of')
os.truncate('root/cut.tar', 9000)

# Links that would lead out of the root stay inside it.
oci([tar(symlink('up', '../' * 20), symlink('here', os.getcwd()), entry('here/escaped', program[1]),
         entry(f'up{os.getcwd()}/escaped-too', program[1]))]).write('root/sound-links.tar')
oci(layers, {**configuration(layers), 'os': 'windows'}).write('root/windows.tar')
for place in 'root', 'near':
    Archive({'manifest.json': {'name': 'a web page'}, 'bin/program': program}).write(f'{place}/files.tar')
END

submit 1 out ''
while read -r name cause; do
  expect_image out "$name" ".status == \"failed\" and (.reason | contains(\"$cause\"))"
done <expected
expect_image out windows.tar '.status == "refused"'
expect_equal "$(listing out)" 'sound-links.tar sound.tar'
expect_report out '[.images[] | select(.path | startswith("files.tar"))] == []'
expect_equal "$(find . -maxdepth 2 -name 'escaped*')" '' 'what escaped'

gzip <root/sound.tar >near/image.tar.gz
zstd -q <root/sound.tar >near/zstd.tar
cp root/sound.tar near/image
tar -C near/layout -xf root/sound.tar
submit 1 named 'root: "near", images: ["files.tar", "image.tar.gz", "zstd.tar", "image", "layout"]'
expect_image named files.tar '.status == "failed" and (.reason | contains("it is no container image"))'
expect_image named image.tar.gz '.status == "failed" and (.reason | contains("decompress it"))'
expect_image named zstd.tar '.status == "failed" and (.reason | contains("decompress it"))'
expect_image named image '.status == "failed" and (.reason | contains("must end in .tar"))'
expect_image named layout/oci-layout '.status == "refused" and (.reason | contains("tar -C FOLDER"))'

tar -C near/layout -cf near/packed.tar .
submit 0 found 'root: "near"'
expect_image found image.tar.gz '.status == "refused"'
expect_equal "$(listing found)" packed.tar
