package helmchart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/source-controller/internal/chartindex"
	"fairlead.dev/source-controller/internal/chartpack"
	"fairlead.dev/source-controller/internal/helmrepository"
)

// indexFreshness is how long an index that no HelmRepository polls is taken to be current.
const indexFreshness = time.Minute

// supply downloads a package's dependencies, and returns their versions. pinned, if set, holds those of an earlier time.
func (j *job) supply(ctx context.Context, chart *chartpack.Package, pinned []string) ([]string, error) {
	versions := make([]string, len(chart.Needs))
	var total int64
	for i, need := range chart.Needs {
		if len(pinned) == len(chart.Needs) {
			need.Version = pinned[i]
		}
		var content bytes.Buffer
		var err error
		if versions[i], err = j.copyDependency(ctx, &content, need.Dependency); err != nil {
			// Wrapped whole, so that it is the dependency that the reason blames.
			return nil, &errclass.Error{Reason: dependencyFailedReason, Err: fmt.Errorf("dependency %s: %w", need.Name, err)}
		}
		if total += int64(content.Len()); total > j.Limits.MaxBytes {
			return nil, errclass.Retry(dependencyFailedReason, fmt.Errorf("the dependencies pass the limit of %d bytes (--max-artifact-bytes)", j.Limits.MaxBytes))
		}
		chart.Supply(need, versions[i], content.Bytes())
	}
	return versions, nil
}

func (j *job) copyDependency(ctx context.Context, w io.Writer, dependency chartpack.Dependency) (version string, err error) {
	if scheme, _, _ := strings.Cut(dependency.Repository, "://"); scheme != "http" && scheme != "https" && scheme != "oci" {
		return "", errors.New("its repository must start with http://, https://, oci:// or file://")
	}
	repository, err := j.repositoryAt(ctx, dependency.Repository)
	if err != nil {
		return "", err
	}
	file, version, err := j.fetch(ctx, repository, dependency.Name, dependency.Version)
	if err != nil {
		if repository.Name == "" && helmrepository.IsRefusal(err) {
			err = fmt.Errorf("%w; credentials come from a HelmRepository with that URL in this namespace", err)
		}
		return "", err
	}
	if _, err := j.inspect(file); err != nil {
		return "", err
	}
	return version, j.copyOf(file)(w)
}

// fetch downloads a chart whether or not the repository has published an index.
func (j *job) fetch(ctx context.Context, repository *sourcev1.HelmRepository, name, versions string) (*core.Artifact, string, error) {
	wanted, err := chartindex.ParseRange(versions)
	if err != nil {
		return nil, "", err
	}
	find := j.anyIndexOffer
	if isRegistry(repository) {
		find = j.registryOffer
	}
	found, err := find(ctx, repository, name, wanted)
	if err != nil {
		return nil, "", err
	}
	file, err := found.download(ctx)
	return file, found.version, err
}

// anyIndexOffer tries the index at hand, and then the server's: a commit may name a version that is newer than the last poll.
func (j *job) anyIndexOffer(ctx context.Context, repository *sourcev1.HelmRepository, name string, wanted chartindex.Range) (offer, error) {
	server, err := j.Connector.Server(ctx, j.watches, repository)
	if err != nil {
		return offer{}, err
	}
	index := repository.Status.Artifact
	if !server.GaveIndexOf(repository) || !j.Store.Holds(index) {
		if index, err = j.downloadIndex(ctx, repository, server, j.started.Add(-indexFreshness)); err != nil {
			return offer{}, err
		}
	}
	entry, err := j.findEntry(ctx, index, name, wanted)
	if _, exact := wanted.Tag(); err != nil || j.refresh && !exact {
		if index, err = j.downloadIndex(ctx, repository, server, j.started); err == nil {
			entry, err = j.findEntry(ctx, index, name, wanted)
		}
	}
	if err != nil {
		return offer{}, err
	}
	return j.serverOffer(ctx, repository, server, entry)
}

func (j *job) downloadIndex(ctx context.Context, repository *sourcev1.HelmRepository, server *helmrepository.Server, since time.Time) (*core.Artifact, error) {
	ctx, cancel := context.WithTimeout(ctx, repository.Schedule().Timeout)
	defer cancel()
	return j.downloads.index(ctx, server, since, j.MaxIndexBytes)
}
