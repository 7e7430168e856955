package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/manifest"
)

const (
	// A new CRD is served within seconds, and no event says when discovery has it.
	definitionDelay = 15 * time.Second
	definitionRetry = 100 * time.Millisecond
)

// locate finds where each object is served. One of a kind that the cluster does
// not have is left for its stage, since an earlier stage may define it.
func (r *round) locate(ctx context.Context, steps []*step) error {
	if r.located == nil {
		r.located = make(map[manifest.ID]*step, len(steps))
	}
	unknown := map[schema.GroupVersionKind]bool{}
	for _, s := range steps {
		obj := s.Item.Manifest
		if s.record != nil || unknown[obj.GroupVersionKind()] {
			continue
		}
		mapping, err := r.Applier.Target.Kinds.Lookup(ctx, obj.GroupVersionKind())
		switch {
		case errors.Is(err, cluster.ErrUnknownKind):
			unknown[obj.GroupVersionKind()] = true
			continue
		case err != nil:
			r.outage.Note(ctx, err)
			return err
		case mapping.Namespaced && obj.Namespace == "":
			return fmt.Errorf("%s has no namespace: set metadata.namespace, or spec.targetNamespace", obj.Describe())
		case mapping.Namespaced && len(validation.IsDNS1123Label(obj.Namespace)) > 0:
			// It would also make an inventory id that cannot be read back.
			return fmt.Errorf("%s: that is not a valid name for a namespace", r.Secrets.Text(obj.Describe()))
		case len(rest.IsValidPathSegmentName(obj.Name)) > 0:
			return fmt.Errorf("%s: that is not a valid name for an object", r.Secrets.Text(obj.Describe()))
		}
		s.Item.Location = mapping.Locate(obj.ID)
		if twin := r.located[s.Item.ID]; twin != nil {
			return fmt.Errorf("%s and %s are the same object", twin.Item.Manifest.Describe(), obj.Describe())
		}
		r.located[s.Item.ID] = s
		if r.memory.records[s.Item.ID] == nil {
			r.memory.records[s.Item.ID] = &record{}
		}
		s.record = r.memory.records[s.Item.ID]
		if s.record.compared == (hash{}) && (r.AlreadyApplied || r.WasApplied != nil && r.WasApplied(s.Item)) {
			s.record.applied = obj.Hash()
		}
		s.repair = s.record.applied == obj.Hash()
	}
	return nil
}

// locateLate is the last chance for a stage's unknown kinds.
func (r *round) locateLate(ctx context.Context, steps []*step) error {
	if r.repairOnly {
		return nil
	}
	if err := r.locate(ctx, steps); err != nil {
		return err
	}
	for _, s := range steps {
		if obj := s.Item.Manifest; s.record == nil && !s.later && !obj.Directives.Ignore && !r.awaitsDefinition(s) {
			r.fail(s, fmt.Errorf("the cluster does not serve the kind %s in %s; is its CRD installed?", obj.Kind, obj.GroupVersionKind().GroupVersion()))
		}
	}
	return nil
}

// awaitsDefinition has s wait if its kind comes from a CRD that was just written.
func (r *round) awaitsDefinition(s *step) bool {
	if r.Now.Sub(r.memory.definedAt) > definitionDelay || !r.definesKindOf(s.Item.Manifest) {
		return false
	}
	s.Note, s.wakeAt = "its CRD is not served yet", r.Now.Add(definitionRetry)
	r.wait(s)
	return true
}

func (r *round) definesKindOf(instance manifest.Object) bool {
	return slices.ContainsFunc(r.Objects, func(obj manifest.Object) bool { return defines(obj, instance.GroupKind()) })
}

func defines(obj manifest.Object, kind schema.GroupKind) bool {
	if obj.GroupKind() != apply.CRDKind || schema.ParseGroupResource(obj.Name).Group != kind.Group {
		return false
	}
	defined, _, _ := unstructured.NestedString(obj.Content().Object, "spec", "names", "kind")
	return defined == kind.Kind
}
