package testenv

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Removed is the value that takes an annotation or a file away.
const Removed = "\x00"

// Space is one test's namespace. Its methods name objects as Kind/name, take
// YAML in which @NS@ stands for the namespace, and end the test on an error.
type Space struct {
	Namespace string

	t   testing.TB
	env *Env
}

// Space makes a namespace for a test.
func (e *Env) Space(t testing.TB) *Space { return &Space{Namespace: e.Namespace(t), t: t, env: e} }

// SpaceIn is Space for a namespace that exists.
func (e *Env) SpaceIn(t testing.TB, namespace string) *Space {
	return &Space{Namespace: namespace, t: t, env: e}
}

func (s *Space) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1",
	"ClusterRole": "rbac.authorization.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	"Receiver": "notification.fairlead.dev/v1", "Provider": "notification.fairlead.dev/v1", "Alert": "notification.fairlead.dev/v1",
	"Kustomization": "kustomize.fairlead.dev/v1", "HelmRelease": "helm.fairlead.dev/v1", "NetworkPolicy": "networking.k8s.io/v1",
	"ImageRepository": "image.fairlead.dev/v1", "ImagePolicy": "image.fairlead.dev/v1", "ImageUpdateAutomation": "image.fairlead.dev/v1",
	"GitRepository": "source.fairlead.dev/v1", "OCIRepository": "source.fairlead.dev/v1", "HelmChart": "source.fairlead.dev/v1",
	"ArtifactGenerator": "source.fairlead.dev/v1", "ExternalArtifact": "source.fairlead.dev/v1",
	"Bucket": "source.fairlead.dev/v1", "HelmRepository": "source.fairlead.dev/v1",
}

// Fill puts the namespace in place of @NS@.
func (s *Space) Fill(text string) string { return strings.ReplaceAll(text, "@NS@", s.Namespace) }

// Apply writes one manifest as the test.
func (s *Space) Apply(manifest string) {
	s.t.Helper()
	s.check(s.TryApply(manifest))
}

// TryApply is Apply for a manifest that may be refused.
func (s *Space) TryApply(manifest string, options ...client.ApplyOption) error {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(s.Fill(manifest)), obj); err != nil {
		return err
	}
	return s.env.Client.Apply(s.t.Context(), client.ApplyConfigurationFromUnstructured(obj), append(options, client.FieldOwner("test"), client.ForceOwnership)...)
}

// Kubectl runs kubectl in the namespace.
func (s *Space) Kubectl(args ...string) string {
	s.t.Helper()
	return s.env.Kubectl(s.t, append([]string{"-n", s.Namespace}, args...)...)
}

// Named makes an empty object from Kind/name. The kind Widget is in the group <namespace>.test.
func (s *Space) Named(ref string) *unstructured.Unstructured {
	kind, name, _ := strings.Cut(s.Fill(ref), "/")
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion("v1")
	if apiVersion, found := apiVersions[kind]; found {
		obj.SetAPIVersion(apiVersion)
	} else if kind == "Widget" {
		obj.SetAPIVersion(s.Namespace + ".test/v1")
	}
	obj.SetKind(kind)
	obj.SetNamespace(s.Namespace)
	obj.SetName(name)
	return obj
}

// Find returns the live object Kind/name, or nil.
func (s *Space) Find(ref string) *unstructured.Unstructured {
	s.t.Helper()
	obj := s.Named(ref)
	err := s.env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.check(err)
	return obj
}

// Live is Find for an object that must exist and must not be terminating.
func (s *Space) Live(ref string) *unstructured.Unstructured {
	s.t.Helper()
	obj := s.Find(ref)
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		s.t.Fatalf("%s does not exist, or is terminating", ref)
	}
	return obj
}

// Field prints a dotted field of a live object, or "<nil>".
func (s *Space) Field(ref, path string) string {
	s.t.Helper()
	obj := s.Find(ref)
	if obj == nil {
		return "<absent>"
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	return fmt.Sprint(value)
}

// Patch merges YAML into a live object as a field manager.
func (s *Space) Patch(ref, manager, change string) {
	s.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(s.Fill(change)))
	s.check(err)
	s.check(s.env.Client.Patch(s.t.Context(), s.Named(ref), client.RawPatch(types.MergePatchType, body), client.FieldOwner(manager)))
}

// SetStatus merges YAML into a live object's status, as its controller would.
func (s *Space) SetStatus(ref, status string) {
	s.t.Helper()
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, "status: %s", status))
	s.check(err)
	s.check(s.env.Client.Status().Patch(s.t.Context(), s.Named(ref), client.RawPatch(types.MergePatchType, body)))
}

// Annotate sets an annotation as kubectl would. The value Removed takes it away.
func (s *Space) Annotate(ref, key, value string) {
	s.t.Helper()
	quoted := fmt.Sprintf("%q", value)
	if value == Removed {
		quoted = "null"
	}
	s.Patch(ref, "kubectl-annotate", fmt.Sprintf("metadata: {annotations: {%q: %s}}", key, quoted))
}

// SetOwner gives a live object an owner reference, as an operator would.
func (s *Space) SetOwner(ref, owner string) {
	s.t.Helper()
	live := s.Live(owner)
	s.Patch(ref, "operator", fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q}]}",
		live.GetAPIVersion(), live.GetKind(), live.GetName(), live.GetUID()))
}

// Delete deletes a live object.
func (s *Space) Delete(ref string) {
	s.t.Helper()
	s.check(s.env.Client.Delete(s.t.Context(), s.Named(ref), client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
