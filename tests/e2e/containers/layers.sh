#!/bin/bash
# In each form of archive, the output unpacks to the same root as the input, but for the rewritten files.
# shellcheck source=tests/e2e/containers/common.bash
. "$(dirname "$0")/common.bash"
need skopeo umoci getfattr

for number in 1 2 3 4; do sample "program$number" "$number"; done
mkdir root
images <<'END'
one, two, three, four = (read(f'program{number}') for number in range(1, 5))
raw_sockets = '\1\0\0\2\0\x20' + '\0' * 14
special = dict(mode=0o4751, uid=1234, gid=3000000, mtime=1234567890.5, uname='someone', pax_headers={
    'SCHILY.xattr.security.capability': raw_sockets, 'SCHILY.xattr.user.note': 'kept'})
layers = [
    tar(folder('.'), folder('usr'), folder('usr/lib', mode=0o2750, uid=7, gid=8, pax_headers={'SCHILY.xattr.user.on': 'folder'}),
        symlink('lib', 'usr/lib'), symlink('absolute', '/../usr/lib'), symlink('was-link', 'usr/lib'),
        entry('usr/lib/special', one, **special), entry('usr/lib/replaced', one), entry('usr/lib/deleted', one),
        hard_link('usr/lib/survivor', 'usr/lib/replaced'), entry('usr/lib/now-text', one),
        folder('opaque'), folder('opaque/inner'), entry('opaque/inner/hidden', one), entry('opaque/hidden', one),
        folder('gone'), entry('gone/program', one), folder('now-file'), entry('now-file/program', one)),
    tar(),
    tar(entry('lib/replaced', two), entry('lib/.wh.deleted'), entry('absolute/caf\xe9-' + 'long' * 40, three),
        entry('usr/lib/now-text', b'text'), entry('.wh.gone'), entry('now-file', b'text'),
        hard_link('usr/second-name', 'lib/special', **special),
        entry('opaque/inner/new', four), entry('opaque/.wh..wh..opq'), folder('opaque/inner', mode=0o700),
        folder('was-link'), entry('was-link/.wh..wh..opq'), entry('was-link/own', two)),
    tar()]
oci(layers).write('root/gzip.tar')
oci(layers, compression='zstd').write('root/zstd.tar')
old_docker(layers).write('root/old-docker.tar')
new_docker(layers).write('root/new-docker.tar')
END

submit 0 out '' -j2
expect_valid report out.report.json
expect_equal "$(listing out)" 'gzip.tar new-docker.tar old-docker.tar zstd.tar'
long=$(printf 'usr/lib/caf\xc3\xa9-' && printf 'long%.0s' {1..40})
rewritten=(opaque/inner/new "$long" usr/lib/replaced usr/lib/special usr/lib/survivor was-link/own)

describe() {
  (cd "$1" && find . -mindepth 1 -printf '%p %y %m %U %G %n %T@ %l\n' | sort && find . -print0 | sort -z | xargs -0 getfattr -hdm -)
}

unpack root/gzip.tar app:1 before
for form in gzip zstd old-docker new-docker; do
  expect_equal "$(report out ".images[] | select(.package == \"$form.tar\" and .status == \"rewritten\") | .path")" \
    "$(printf "$form.tar/%s\n" "${rewritten[@]}")" 'the list of rewritten files'
  expect_image out "$form.tar" ".output == \"$form.tar\""
  unpack "out/$form.tar" app:1 "$form"
  diff <(describe before/rootfs) <(describe "$form/rootfs") || fail "$form.tar has other names or attributes"
  diff -r --no-dereference gzip/rootfs "$form/rootfs"
done
for path in "${rewritten[@]}" usr/second-name; do
  same_behaviour "before/rootfs/$path" "gzip/rootfs/$path"
done

images <<'END'
for form, compression in ('gzip', '+gzip'), ('zstd', '+zstd'), ('new-docker', ''):
    before, after = load(f'root/{form}.tar'), load(f'out/{form}.tar')
    old, new = (archive.document(archive['index.json']['manifests'][0]) for archive in (before, after))
    assert new['layers'][:-1] == old['layers'] and new['layers'][-1]['mediaType'].endswith('.tar' + compression)
    assert len(after) == len(before) + 1
    old_config, config = before.document(old['config']), after.document(new['config'])
    assert config['history'].pop()['created'] == config['created'] and config['rootfs']['diff_ids'].pop()
    assert config == old_config

top = new['layers'][-1]
item, = after['manifest.json']
assert item['Config'] == blob_name(new['config']) and item['Layers'][-1] == blob_name(top)
assert item['LayerSources'][top['digest']] == top and after['repositories'] == {'app': {'1': top['digest'][7:]}}
# An overlay takes a folder's attributes from the top layer, and a hard link only from within a layer.
added = members(after[blob_name(top)])
assert [name for name in added if added[name].isdir()] == ['opaque', 'opaque/inner', 'usr', 'usr/lib', 'was-link']
assert (added['usr/lib'].mode, added['usr/lib'].uid, added['opaque/inner'].mode) == (0o2750, 7, 0o700)
assert added['usr/second-name'].linkname == 'usr/lib/special' and added['usr/lib/special'].uname == 'someone'
assert len(added['usr/lib/special'].pax_headers['SCHILY.xattr.security.capability']) == 20

after = load('out/old-docker.tar')
below, top = (os.path.dirname(name) for name in after['manifest.json'][0]['Layers'][-2:])
assert after['repositories'] == {'app': {'1': top}} and json.loads(after[top + '/json'])['parent'] == below
END

# What the new layer could not repeat exactly stays in the old one.
images <<'END'
listed = dict(mode=0o750, pax_headers={'SCHILY.acl.access': 'user::rwx,user:7:r-x:7,group::---,mask::r-x,other::---'})
oci([tar(folder('odd', pax_headers={'SCHILY.xattr.user.a b': 'c'}), entry('odd/program', read('program1')),
         entry('listed', read('program1'), **listed), entry('plain', read('program1')))]).write('odd.tar')
END
submit 0 odd 'root: ".", images: "odd.tar"'
expect_report odd '[.images[].path] == ["odd.tar", "odd.tar/plain"] and (.images[0].warnings | length == 2)'

# An output has its original in it. So given as an input, it comes out as it is, or with another top layer.
(umask 077 && TZ=Asia/Tokyo submit 0 again 'root: "out"' -j1)
diff -r out again
submit 0 other 'seed: 1'
submit 0 other-again 'root: "out", seed: 1'
diff -r other other-again
! cmp -s out/gzip.tar other/gzip.tar || fail 'another seed gave the same layer'
