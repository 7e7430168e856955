package helmchart

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/source-controller/internal/helmrepository"
	"fairlead.dev/source-controller/internal/store"
)

// A lost artifact that is made again changes no status, so no watch tells of it.
const lostArtifactPoll = time.Second

var errLost = errors.New("was lost and has not been made again yet")

func newRepositoryPool(clients watch.Clients) *watch.Pool[*sourcev1.HelmRepository] {
	project := func(obj *unstructured.Unstructured) *sourcev1.HelmRepository {
		repository := &sourcev1.HelmRepository{}
		// The API server has validated it, and a part that is missing fails later with a message.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, repository)
		repository.ObjectMeta = metav1.ObjectMeta{Namespace: repository.Namespace, Name: repository.Name}
		repository.Status.LastHandledReconcileAt = ""
		if index := repository.Status.Artifact; index != nil && !store.BelongsTo(index, helmrepository.OwnerOf(repository)) {
			repository.Status.Artifact = nil
		}
		return repository
	}
	return watch.NewPool(clients, project, func(before, after *sourcev1.HelmRepository) (bool, time.Duration) {
		return !reflect.DeepEqual(before, after), 0
	})
}

func (j *job) repositoryFeed(ctx context.Context) *watch.Feed[*sourcev1.HelmRepository] {
	return j.repositories.Feed(ctx, j.watches, watch.Scope{Resource: sourcev1.GroupVersion.WithResource("helmrepositories")})
}

// repository returns the chart's HelmRepository, which is shared and must not be changed.
func (j *job) repository(ctx context.Context) (*sourcev1.HelmRepository, error) {
	name := types.NamespacedName{Namespace: j.chart.Namespace, Name: j.chart.Spec.SourceRef.Name}
	view, err := j.repositoryFeed(ctx).Get(j.watches, name)
	if err == nil && !view.Found {
		err = errors.New("source not found")
	}
	if err != nil {
		return nil, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("HelmRepository/%s: %w", name, err))
	}
	return view.Item, nil
}

// repositoryAt returns the first HelmRepository in the chart's namespace that has this URL, or else one without credentials.
func (j *job) repositoryAt(ctx context.Context, address string) (*sourcev1.HelmRepository, error) {
	all, err := j.repositoryFeed(ctx).All(j.watches)
	if err != nil {
		return nil, fmt.Errorf("reading the HelmRepositories: %w", err)
	}
	found := &sourcev1.HelmRepository{ObjectMeta: metav1.ObjectMeta{Namespace: j.chart.Namespace}, Spec: sourcev1.HelmRepositorySpec{URL: address}}
	for name, repository := range all {
		matches := name.Namespace == j.chart.Namespace && strings.TrimRight(repository.Spec.URL, "/") == strings.TrimRight(address, "/")
		if matches && (found.Name == "" || name.Name < found.Name) {
			found = repository
		}
	}
	return found, nil
}

func isRegistry(repository *sourcev1.HelmRepository) bool {
	return strings.HasPrefix(repository.Spec.URL, "oci://")
}

// indexOf returns the index that a HelmRepository has published for its present URL. It may be lost.
func indexOf(repository *sourcev1.HelmRepository, server *helmrepository.Server) (*core.Artifact, error) {
	if server.GaveIndexOf(repository) {
		return repository.Status.Artifact, nil
	}
	var cause string
	if conditions := repository.Status.Conditions; lifecycle.IsFailing(conditions) {
		cause = ": " + apimeta.FindStatusCondition(conditions, meta.ReadyCondition).Message
	}
	return nil, errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("HelmRepository/%s/%s has no index yet%s", repository.Namespace, repository.Name, cause))
}

func (j *job) requireHeld(kind string, file *core.Artifact) error {
	if j.Store.Holds(file) {
		return nil
	}
	return errclass.Wait(core.SourceNotReadyReason, fmt.Errorf("the artifact of %s/%s/%s %w", kind, j.chart.Namespace, j.chart.Spec.SourceRef.Name, errLost))
}
