"""Writes archives of container images, sound or not, and reads them back with every digest checked."""
import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile

OCI = 'application/vnd.oci.image.'
COMPRESSORS = {'': lambda data: data, 'gzip': lambda data: gzip.compress(data, 1, mtime=0),
               'zstd': lambda data: subprocess.check_output(['zstd', '-q'], input=data)}


def read(path):
    with open(path, 'rb') as source:
        return source.read()


def entry(name, content=b'', **fields):
    info = tarfile.TarInfo(name)
    for field, value in {'size': len(content), 'mode': 0o755, 'mtime': 1000000000, **fields}.items():
        setattr(info, field, value)
    return info, content


def folder(name, **fields):
    return entry(name, type=tarfile.DIRTYPE, **fields)


def symlink(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=target)


def hard_link(name, target, **fields):
    return entry(name, type=tarfile.LNKTYPE, linkname=target, **fields)


def tar(*entries):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode='w', format=tarfile.PAX_FORMAT, encoding='utf-8') as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def tree(path):
    return subprocess.check_output(['tar', '-C', path, '--owner=0', '--group=0', '-c', '.'])


def digest(data, algorithm='sha256'):
    return f'{algorithm}:{hashlib.new(algorithm, data).hexdigest()}'


def blob_name(descriptor):
    return 'blobs/' + descriptor['digest'].replace(':', '/')


def encode(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def configuration(layers, architecture=None, **settings):
    architecture = architecture or {'x86_64': 'amd64', 'aarch64': 'arm64'}[os.uname().machine]
    return {'created': '2020-01-02T03:04:05Z', 'architecture': architecture, 'os': 'linux', 'config': settings,
            'rootfs': {'type': 'layers', 'diff_ids': [digest(layer) for layer in layers]},
            'history': [{'created_by': 'a test'} for _ in layers] + [{'empty_layer': True}]}


class Archive(dict):
    """From names to contents, or to entries."""

    def blob(self, kind, value, algorithm='sha256', **members):
        data = encode(value)
        descriptor = {'mediaType': kind, 'digest': digest(data, algorithm), 'size': len(data), **members}
        self[blob_name(descriptor)] = data
        return descriptor

    def manifest(self, layers, config=None, compression='gzip', **members):
        kind = OCI + 'layer.v1.tar' + ('+' + compression if compression else '')
        return self.blob(OCI + 'manifest.v1+json', {
            'schemaVersion': 2, 'config': self.blob(OCI + 'config.v1+json', config or configuration(layers)),
            'layers': [self.blob(kind, COMPRESSORS[compression](layer)) for layer in layers]}, **members)

    def index(self, *manifests, **members):
        return self.blob(OCI + 'index.v1+json', {'schemaVersion': 2, 'manifests': manifests}, **members)

    def top(self, *manifests):
        self['index.json'] = {'schemaVersion': 2, 'manifests': manifests}
        self['oci-layout'] = {'imageLayoutVersion': '1.0.0'}
        return self

    def document(self, descriptor):
        data = self[blob_name(descriptor)]
        assert len(data) == descriptor['size'], descriptor
        return json.loads(data)

    def write(self, path):
        with open(path, 'wb') as out:
            out.write(tar(*(value if isinstance(value, tuple) else entry(name, encode(value))
                            for name, value in self.items())))


def tagged(name):
    return {'org.opencontainers.image.ref.name': name}


def oci(layers, config=None, compression='gzip'):
    archive = Archive()
    return archive.top(archive.manifest(layers, config, compression, annotations=tagged('app:1')))


def old_docker(layers, config=None):
    """As `docker save` wrote it before version 25. A layer that comes twice is a link the second time."""
    archive, names, config = Archive(), [], encode(config or configuration(layers))
    for number, layer in enumerate(layers):
        name = digest(b'%d' % number)[7:]
        names.append(name + '/layer.tar')
        archive[name] = folder(name)
        archive[name + '/VERSION'] = b'1.0'
        archive[name + '/json'] = {'id': name}
        first = layers.index(layer)
        archive[names[-1]] = layer if first == number else symlink(names[-1], '../' + names[first])
    archive[digest(config)[7:] + '.json'] = config
    archive['manifest.json'] = [{'Config': digest(config)[7:] + '.json', 'RepoTags': ['app:1'], 'Layers': names}]
    archive['repositories'] = {'app': {'1': name}}
    return archive


def new_docker(layers, config=None):
    archive = oci(layers, config, '')
    manifest = archive.document(archive['index.json']['manifests'][0])
    archive['manifest.json'] = [{'Config': blob_name(manifest['config']), 'RepoTags': ['app:1'],
                                 'Layers': [blob_name(layer) for layer in manifest['layers']],
                                 'LayerSources': {layer['digest']: layer for layer in manifest['layers']}}]
    archive['repositories'] = {'app': {'1': manifest['layers'][-1]['digest'][7:]}}
    return archive


def load(path):
    archive = Archive()
    with tarfile.open(path) as source:
        for info in source:
            assert info.name not in archive, f'{info.name} comes twice'
            if not info.isdir():
                archive[info.name] = data = source.extractfile(info).read()
                algorithm = info.name.split('/')[1] if info.name.startswith('blobs/') else None
                assert not algorithm or info.name == blob_name({'digest': digest(data, algorithm)}), info.name
    for name in {'index.json', 'manifest.json', 'repositories'} & set(archive):
        archive[name] = json.loads(archive[name])
    return archive


def members(layer):
    with tarfile.open(fileobj=io.BytesIO(layer), encoding='utf-8') as source:
        return {info.name: info for info in source}
