package helmchart

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/source-controller/internal/chartindex"
	"fairlead.dev/source-controller/internal/chartpack"
	"fairlead.dev/source-controller/internal/helmrepository"
)

const (
	chartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// Helm pushed charts with this type before version 3.7.
	legacyChartMediaType = "application/tar+gzip"
)

// offer is one version of a chart in a repository.
type offer struct {
	version string
	// digest changes when the archive does. In a registry it is the manifest's.
	digest string
	// registry is set if the chart lies in one.
	registry *registry.Repository
	// download returns the archive, as a file in the store.
	download func(context.Context) (*core.Artifact, error)
}

// lookup is a question to an index.
type lookup struct{ indexDigest, chart, versions string }

// finding is the answer. That a chart is missing is kept too, or each retry would read the whole index.
type finding struct {
	known bool
	entry chartindex.Entry
	err   error
}

func (j *job) findEntry(ctx context.Context, index *core.Artifact, name string, wanted chartindex.Range) (entry chartindex.Entry, err error) {
	err = j.lookups.with(ctx, lookup{index.Digest, name, wanted.String()}, func(found *finding) error {
		if !found.known {
			file, err := j.Store.Read(index)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			found.entry, found.err = chartindex.Find(file, name, wanted)
			_, unreadable := errors.AsType[*fs.PathError](found.err)
			found.known = !unreadable
		}
		entry = found.entry
		return errclass.Retry(invalidChartReferenceReason, found.err)
	})
	return entry, err
}

// serverOffer asks nothing of a web server until the download.
func (j *job) serverOffer(ctx context.Context, repository *sourcev1.HelmRepository, server *helmrepository.Server, entry chartindex.Entry) (offer, error) {
	address, err := server.Resolve(entry.URLs[0])
	if err != nil {
		return offer{}, err
	}
	promised := strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	if address.Scheme == "oci" {
		return j.listedRegistryOffer(ctx, repository, address, entry.Version, promised)
	}
	found := offer{version: entry.Version, digest: digestOf(server.String(), address.Host, address.Path, promised)}
	if promised == "" {
		// Only the date then tells of a chart that was replaced.
		found.digest = digestOf(found.digest, entry.Version, entry.Created)
	}
	found.download = func(ctx context.Context) (*core.Artifact, error) {
		return j.downloads.chart(ctx, func(w io.Writer) error {
			ctx, cancel := context.WithTimeout(ctx, repository.Schedule().Timeout)
			defer cancel()
			hash := sha256.New()
			if err := server.Chart(ctx, io.MultiWriter(w, hash), address, j.MaxChartBytes); err != nil {
				return err
			}
			return checkPromise(promised, fmt.Sprintf("sha256:%x", hash.Sum(nil)))
		}, string(server.Identity[:]), found.digest)
	}
	return found, nil
}

func checkPromise(promised, digest string) error {
	if promised == "" || "sha256:"+promised == digest {
		return nil
	}
	return fmt.Errorf("the archive has the digest %s, but the index says %.71s", digest, "sha256:"+promised)
}

// listedRegistryOffer serves an index that points into a registry.
func (j *job) listedRegistryOffer(ctx context.Context, repository *sourcev1.HelmRepository, address *url.URL, version, promised string) (offer, error) {
	name, tag, tagged := strings.Cut(address.Path, ":")
	if !tagged {
		tag = version
	}
	if home, err := url.Parse(repository.Spec.URL); err != nil || home.Host != address.Host && !repository.Spec.PassCredentials {
		repository = repository.DeepCopy()
		repository.Spec.SecretRef, repository.Spec.CertSecretRef = nil, nil
	}
	remote, err := j.Connector.Registry(ctx, j.watches, repository, address.Host+name)
	if err != nil {
		return offer{}, err
	}
	found, err := j.tagOffer(ctx, repository, remote, tag)
	if err != nil {
		return offer{}, err
	}
	download := found.download
	found.version, found.download = version, func(ctx context.Context) (*core.Artifact, error) {
		file, err := download(ctx)
		// Some indexes give the manifest's digest, and some the archive's.
		if err == nil && checkPromise(promised, found.digest) != nil {
			err = checkPromise(promised, file.Digest)
		}
		return file, err
	}
	return found, nil
}

func (j *job) openRegistry(ctx context.Context, repository *sourcev1.HelmRepository, name string) (*registry.Repository, error) {
	return j.Connector.Registry(ctx, j.watches, repository, strings.TrimRight(repository.Spec.URL, "/")+"/"+name)
}

func (j *job) registryOffer(ctx context.Context, repository *sourcev1.HelmRepository, name string, wanted chartindex.Range) (offer, error) {
	ctx, cancel := context.WithTimeout(ctx, repository.Schedule().Timeout)
	defer cancel()
	remote, err := j.openRegistry(ctx, repository, name)
	if err != nil {
		return offer{}, err
	}
	tag, exact := wanted.Tag()
	if !exact {
		var tags []string
		err := remote.Tags(ctx, func(tag string) {
			// Signatures and the like can outnumber the versions by far.
			if registry.VersionOf(tag) != nil || tag == wanted.String() {
				tags = append(tags, tag)
			}
		})
		if err != nil {
			return offer{}, missingAsInvalid(err)
		}
		if tag, err = chartindex.FindTag(tags, name, wanted); err != nil {
			return offer{}, errclass.Retry(invalidChartReferenceReason, err)
		}
	}
	return j.tagOffer(ctx, repository, remote, tag)
}

// tagOffer shares a download with whoever pulls the same manifest from the same
// repository. Each has shown the right to by resolving the tag with its own login.
func (j *job) tagOffer(ctx context.Context, repository *sourcev1.HelmRepository, remote *registry.Repository, tag string) (offer, error) {
	digest, err := remote.Digest(ctx, tag)
	if err != nil {
		return offer{}, missingAsInvalid(err)
	}
	return offer{version: strings.ReplaceAll(tag, "_", "+"), digest: digest, registry: remote, download: func(ctx context.Context) (*core.Artifact, error) {
		return j.downloads.chart(ctx, func(w io.Writer) error {
			ctx, cancel := context.WithTimeout(ctx, repository.Schedule().Timeout)
			defer cancel()
			return j.copyChartLayer(ctx, w, remote, digest)
		}, remote.String(), digest)
	}}, nil
}

func (j *job) copyChartLayer(ctx context.Context, w io.Writer, remote *registry.Repository, digest string) error {
	manifest, err := remote.Manifest(ctx, digest)
	if err != nil {
		return err
	}
	for _, layer := range manifest.Layers {
		switch {
		case layer.MediaType != chartMediaType && layer.MediaType != legacyChartMediaType:
		case layer.Size > j.MaxChartBytes:
			return fmt.Errorf("%s@%s: it is larger than %d bytes (--max-chart-bytes)", remote, digest, j.MaxChartBytes)
		default:
			return remote.Blob(ctx, w, layer, j.MaxChartBytes)
		}
	}
	return fmt.Errorf("%s@%s is not a Helm chart: it has no layer of type %s", remote, digest, chartMediaType)
}

func missingAsInvalid(err error) error {
	if errors.Is(err, registry.ErrNotFound) {
		return errclass.Retry(invalidChartReferenceReason, err)
	}
	return err
}

func (j *job) inspect(file *core.Artifact) (chartpack.Summary, error) {
	content, err := j.Store.Read(file)
	if err != nil {
		return chartpack.Summary{}, err
	}
	defer func() { _ = content.Close() }()
	return chartpack.Inspect(content)
}

// copyOf returns a function that writes a file of the store.
func (j *job) copyOf(file *core.Artifact) func(io.Writer) error {
	return func(w io.Writer) error {
		content, err := j.Store.Read(file)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, content)
		return errors.Join(err, content.Close())
	}
}
