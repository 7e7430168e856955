package receiver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/notification-controller/internal/selection"
)

const reasonTokenNotFound = "TokenNotFound"

// hook is a Receiver with all that serving it takes.
type hook struct {
	receiver    *notificationv1.Receiver
	token, path string
	targets     map[selection.Ref]bool
	// missing are the resources that select nothing.
	missing []selection.Ref
}

type resolver struct {
	refs    *refs.Reader
	labels  *watch.Pool[map[string]string]
	tenancy cluster.Tenancy
}

func newResolver(process *controller.Process, tenancy cluster.Tenancy) *resolver {
	labels := watch.NewMetadataPool(process.Clients, metav1.Object.GetLabels, func(before, after map[string]string) (bool, time.Duration) {
		return !maps.Equal(before, after), 0
	})
	return &resolver{refs: process.Refs, labels: labels, tenancy: tenancy}
}

// isBroken tells a Receiver that cannot work from an API server that does not answer.
func isBroken(err error) bool {
	_, class := errclass.Of(err)
	return class == errclass.Permanent
}

func (r *resolver) resolve(ctx context.Context, sub *watch.Subscriber, receiver *notificationv1.Receiver) (*hook, error) {
	selectors, err := selection.Parse(ctx, sub, receiver.Spec.Resources, receiver.Namespace, r.tenancy)
	if err != nil {
		return nil, err
	}
	secret, err := r.refs.Secret(ctx, sub, receiver.Namespace, receiver.Spec.SecretRef.Name)
	if errors.Is(err, refs.ErrNotFound) {
		return nil, errclass.Terminal(reasonTokenNotFound, err)
	} else if err != nil {
		return nil, err
	}
	token := outbound.Line(secret.Entries["token"])
	if token == "" {
		return nil, errclass.Terminal(reasonTokenNotFound, fmt.Errorf("the Secret %s has no entry token, or an empty one", receiver.Spec.SecretRef.Name))
	}
	// This is Flux's path, so webhooks that were set up for Flux go on working.
	path := fmt.Sprintf("/hook/%x", sha256.Sum256([]byte(token+receiver.Name+receiver.Namespace)))
	found := &hook{receiver: receiver, token: token, path: path, targets: map[selection.Ref]bool{}}
	for _, selector := range selectors {
		if err := r.addTargets(ctx, sub, found, selector); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (r *resolver) addTargets(ctx context.Context, sub *watch.Subscriber, found *hook, selector selection.Selector) error {
	objects, err := r.labels.Feed(ctx, sub, selector.Scope()).All(sub)
	if err != nil && !errors.Is(err, watch.ErrNotServed) {
		return err
	}
	// One that is named is asked even if the watch has not shown it yet.
	if !selector.IsWildcard() {
		found.targets[selector.Ref] = true
	}
	matched := false
	for name, labels := range objects {
		if ref := (selection.Ref{Kind: selector.Kind, Namespace: name.Namespace, Name: name.Name}); selector.Matches(ref, labels) {
			found.targets[ref], matched = true, true
		}
	}
	if !matched {
		found.missing = append(found.missing, selector.Ref)
	}
	return nil
}
