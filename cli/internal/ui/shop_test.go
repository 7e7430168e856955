package ui

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/testing/testenv"
)

// shop is a few apps in one repository, delivered by the real kustomize-controller.
type shop struct {
	*testenv.Space
	t         *testing.T
	artifacts *testenv.ArtifactServer
	files     map[string]string
}

func openShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{Space: env.Space(t), t: t, artifacts: testenv.StartArtifactServer(t), files: map[string]string{}}
	s.Namespace = "shop"
	check(t, env.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
	check(t, env.Cluster.StartNodeStandIn(t.Context(), s.Namespace))
	controller, err := env.StartNeighbour("kustomize-controller")
	check(t, err)
	t.Cleanup(controller.Kill)

	s.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {namespace: shop, name: platform}, spec: {interval: 1h, url: "https://git.test/platform"}}`)
	apps := map[string]string{
		"postgres": "", "redis": "", "search": "", "reports": "dependsOn: [{name: postgres}]",
		"checkout":   "dependsOn: [{name: postgres}, {name: redis}]",
		"storefront": "dependsOn: [{name: checkout}]", "receipts": "dependsOn: [{name: checkout}]",
	}
	for name := range apps {
		s.files["apps/"+name+"/deployment.yaml"] = deployment(name, "2.13.1", 2)
	}
	s.files["apps/checkout/login.yaml"] = secret("first-password")
	s.files["apps/checkout/account.yaml"] = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: checkout}}"
	s.commit()
	for name, spec := range apps {
		s.Apply(kustomization(name, "wait: true, "+spec))
	}
	for name := range apps {
		s.AwaitField("Kustomization/"+name, "status.health", "Healthy")
	}
	return s
}

// commit publishes the files as source-controller would.
func (s *shop) commit() {
	s.t.Helper()
	content := testenv.Tarball(s.t, s.files)
	sum := sha256.Sum256(content)
	served := s.artifacts.Serve(fmt.Sprintf("main@sha1:%x", sum[:20]), content)
	status, err := json.Marshal(map[string]any{"observedGeneration": 1, "artifact": served, "conditions": []metav1.Condition{
		{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "Stored " + served.Revision, LastTransitionTime: metav1.Now()},
	}})
	check(s.t, err)
	s.SetStatus("GitRepository/platform", string(status))
}

func deployment(name, version string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[3]d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "registry.example.com/%[1]s:%[2]s"}]}}}}`, name, version, replicas)
}

func secret(password string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: payment-gateway}, stringData: {password: " + password + "}}"
}
