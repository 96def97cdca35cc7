#!/bin/bash
# Several tags and platforms in one archive, with what else an index may hold.
# shellcheck source=tests/e2e/containers/common.bash
. "$(dirname "$0")/common.bash"
need skopeo umoci aarch64-linux-gnu-gcc qemu-aarch64

sample amd64
sample helper 1
ARCH=aarch64 sample arm64
mkdir root
images <<'END'
archive = Archive()

def image(architecture, *entries):
    layers = [tar(*entries)]
    return archive.manifest(layers, configuration(layers, architecture), platform={'os': 'linux', 'architecture': architecture})

def attestation(subject):
    statement = archive.blob('application/vnd.in-toto+json', {'subject': subject['digest']})
    manifest = {'schemaVersion': 2, 'config': archive.blob(OCI + 'config.v1+json', {'about': subject['digest']}), 'layers': [statement]}
    return archive.blob(OCI + 'manifest.v1+json', manifest, platform={'os': 'unknown', 'architecture': 'unknown'}, annotations={
        'vnd.docker.reference.type': 'attestation-manifest', 'vnd.docker.reference.digest': subject['digest']})

intel = image('amd64', entry('bin/program', read('amd64')), entry('bin/helper', read('helper')))
arm = image('arm64', entry('bin/program', read('arm64')))
mainframe = image('s390x', entry('bin/program', b'text'))
never_pulled = {'mediaType': OCI + 'manifest.v1+json', 'digest': digest(b'?'), 'size': 1, 'platform': {'os': 'linux', 'architecture': 'riscv64'}}
platforms = archive.index(intel, arm, mainframe, never_pulled, attestation(intel), attestation(mainframe))
signature = archive.blob(OCI + 'manifest.v1+json', {'schemaVersion': 2, 'subject': platforms, 'layers': [],
                                                    'config': archive.blob('application/vnd.oci.empty.v1+json', {})})
texts = archive.manifest([tar(entry('text', b'text'))], annotations=tagged('texts'))
foreign = archive.document(image('amd64', entry('bin/other', read('amd64'))))
del archive[blob_name(foreign['layers'][0])]
foreign['layers'][0]['urls'] = ['https://example.invalid/layer']
archive['README'] = b'not part of any image'
archive.top({**platforms, 'annotations': {**tagged('app:1'), 'note': 'kept'}}, {**platforms, 'annotations': tagged('app:latest')},
            archive.index(archive.index(intel), algorithm='sha512'), signature, texts,
            archive.blob(OCI + 'manifest.v1+json', foreign)).write('root/many.tar')

# No history, a parent, and a layer that ends with its last file's last byte.
layers = [tar(entry('bin/program', read('amd64')))[:512 + len(read('amd64'))]]
archive = old_docker(layers, {key: value for key, value in configuration(layers).items() if key != 'history'})
archive['manifest.json'][0]['Parent'] = digest(b'parent')
archive.write('root/bare-docker.tar')
END

submit 0 out 'overrides: [{images: ["bin/helper"], exclude: true}]'
expect_equal "$(report out '[.images[] | select(.package and .status == "rewritten") | .path] | join(" ")')" \
  'bare-docker.tar/bin/program many.tar/app_1-linux_amd64/bin/program many.tar/app_1-linux_arm64/bin/program'
expect_text stderr 'many.tar: its image for linux/s390x stays as it is, since bfarm does not serve that platform'
expect_text stderr 'since one of its layers is not in the archive'

images <<'END'
before, after = load('root/many.tar'), load('out/many.tar')
old, new = before['index.json']['manifests'], after['index.json']['manifests']
assert [item.get('annotations') for item in new[:2]] == [item['annotations'] for item in old[:2]]
assert new[0]['digest'] == new[1]['digest'] != old[0]['digest'] and new[3:] == old[4:], 'the signature must go'
old_platforms, platforms = before.document(old[0])['manifests'], after.document(new[0])['manifests']
assert platforms[2:] == old_platforms[2:4] + old_platforms[5:], 'only the attestation of the changed image must go'
assert [len(after.document(item)['layers']) for item in platforms[:3]] == [2, 2, 1]
assert after.document(after.document(new[2])['manifests'][0])['manifests'] == [platforms[0]]
assert blob_name(old_platforms[4]) not in after and blob_name(old_platforms[0]) not in after
assert after['README'] and after[blob_name(after.document(platforms[4])['layers'][0])]

after = load('out/bare-docker.tar')
item, = after['manifest.json']
assert 'Parent' not in item and len(json.loads(after[item['Config']])['history']) == 2
END

for pair in amd64:x86_64 arm64:aarch64; do
  name=${pair%:*}
  skopeo --insecure-policy --override-arch "$name" copy -q oci-archive:out/many.tar:app:latest "oci-archive:$name.tar:app"
  unpack "$name.tar" app "$name.unpacked"
  ARCH=${pair#*:} same_behaviour "./$name" "$name.unpacked/rootfs/bin/program"
done
cmp helper amd64.unpacked/rootfs/bin/helper
