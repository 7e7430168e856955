package testenv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
)

// Expectation returns what is wrong with an object, or nil.
type Expectation[T core.Object] func(T) error

// Await waits until all expectations hold at once, and returns the object as it was then.
func Await[O any, T interface {
	*O
	core.Object
}](s *Space, name string, expectations ...Expectation[T]) T {
	s.t.Helper()
	obj := T(new(O))
	Eventually(s.t, func() error {
		// After the first look, any version that is no older will do. The server has those in its cache, at half the cost.
		notOlder := &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: obj.GetResourceVersion()}}
		obj = new(O)
		if err := s.env.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.Namespace, Name: name}, obj, notOlder); err != nil {
			return err
		}
		for _, expect := range expectations {
			if err := expect(obj); err != nil {
				return unmetError{obj, err}
			}
		}
		return nil
	})
	return obj
}

// unmetError prints its object only when it is read, since all but the last of a wait's errors are dropped.
type unmetError struct {
	obj   core.Object
	cause error
}

func (e unmetError) Error() string {
	e.obj.SetManagedFields(nil)
	text, _ := yaml.Marshal(e.obj)
	return fmt.Sprintf("%s: %v\n%s", e.obj.GetName(), e.cause, text)
}

// Condition expects a condition for the current generation whose message holds all fragments. An empty reason matches any.
func Condition[T core.Object](conditionType string, status metav1.ConditionStatus, reason string, fragments ...string) Expectation[T] {
	return func(obj T) error {
		found := apimeta.FindStatusCondition(obj.Lifecycle().Conditions, conditionType)
		if found == nil || found.Status != status || found.ObservedGeneration != obj.GetGeneration() || reason != "" && found.Reason != reason || !containsAll(found.Message, fragments) {
			return fmt.Errorf("want %s=%s %s with %q", conditionType, status, reason, fragments)
		}
		return nil
	}
}

// InPhase expects a phase.
func InPhase[T core.Deliverer](phase core.Phase) Expectation[T] {
	return func(obj T) error {
		if obj.Delivery().Phase != phase {
			return fmt.Errorf("want the phase %s", phase)
		}
		return nil
	}
}

func containsAll(text string, fragments []string) bool {
	return !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(text, fragment) })
}

// StatusInvariants checks what holds for every status of a kind that applies objects.
func StatusInvariants(obj core.Deliverer) error {
	is := func(conditionType string) bool {
		return apimeta.IsStatusConditionTrue(obj.Lifecycle().Conditions, conditionType)
	}
	switch status := obj.Delivery(); {
	case is(meta.ReadyCondition) && (is(meta.ReconcilingCondition) || is(meta.StalledCondition)):
		return errors.New("it is Ready together with Reconciling or Stalled")
	case is(meta.ReconcilingCondition) && is(meta.StalledCondition):
		return errors.New("it is Reconciling together with Stalled")
	case is(meta.ReadyCondition) && status.Inventory == nil:
		return errors.New("it is Ready with nothing applied")
	case is(core.SyncedCondition) != (status.Sync == core.Synced) || is(meta.HealthyCondition) != (status.Health == core.Healthy):
		return errors.New("sync or health disagrees with its condition")
	case status.Plan != nil && status.Sync == core.Synced:
		return errors.New("it is Synced while a plan waits")
	case obj.Lifecycle().ObservedGeneration > obj.GetGeneration():
		return errors.New("observedGeneration is ahead")
	}
	return nil
}

// AwaitField waits until Field gives want.
func (s *Space) AwaitField(ref, path, want string) {
	s.t.Helper()
	Eventually(s.t, func() error {
		if got := s.Field(ref, path); got != want {
			return fmt.Errorf("%s %s is %s, want %s", ref, path, got, want)
		}
		return nil
	})
}

// WantField fails the test unless Field gives want.
func (s *Space) WantField(ref, path, want string) {
	s.t.Helper()
	if got := s.Field(ref, path); got != want {
		s.t.Errorf("%s %s is %s, want %s", ref, path, got, want)
	}
}

// AwaitDeleted accepts a terminating object, since nothing here removes the built-in finalizers.
func (s *Space) AwaitDeleted(refs ...string) {
	s.t.Helper()
	for _, ref := range refs {
		Eventually(s.t, func() error {
			if obj := s.Find(ref); obj != nil && obj.GetDeletionTimestamp() == nil {
				return fmt.Errorf("%s still exists", ref)
			}
			return nil
		})
	}
}

// AwaitGone waits until an object does not exist.
func (s *Space) AwaitGone(ref string) {
	s.t.Helper()
	s.AwaitField(ref, "kind", "<absent>")
}

// AwaitEstablished waits until a CRD is established. `kubectl wait` takes seconds for that.
func (s *Space) AwaitEstablished(name string) {
	s.t.Helper()
	Eventually(s.t, func() error {
		var crd apiextensionsv1.CustomResourceDefinition
		err := s.env.Client.Get(s.t.Context(), client.ObjectKey{Name: name}, &crd)
		if err == nil && !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
			err = fmt.Errorf("%s is not established", name)
		}
		return err
	})
}

// WantAbsent fails the test if an object exists.
func (s *Space) WantAbsent(ref string) {
	s.t.Helper()
	s.WantField(ref, "kind", "<absent>")
}

// Events returns an object's events as "<type> <reason>: <message>".
func (s *Space) Events(name string) []string {
	s.t.Helper()
	var list corev1.EventList
	s.check(s.env.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace), client.MatchingFields{"involvedObject.name": name}))
	var events []string
	for _, event := range list.Items {
		for range max(event.Count, 1) {
			events = append(events, fmt.Sprintf("%s %s: %s", event.Type, event.Reason, event.Message))
		}
	}
	return events
}

// CountEvents counts the Events that hold all fragments.
func (s *Space) CountEvents(name string, fragments ...string) int {
	s.t.Helper()
	return len(slices.DeleteFunc(s.Events(name), func(event string) bool { return !containsAll(event, fragments) }))
}

// AwaitEvent waits for an Event that holds all fragments.
func (s *Space) AwaitEvent(name string, fragments ...string) {
	s.t.Helper()
	Eventually(s.t, func() error {
		if s.CountEvents(name, fragments...) == 0 {
			return fmt.Errorf("no event with %q among:\n%s", fragments, strings.Join(s.Events(name), "\n"))
		}
		return nil
	})
}
