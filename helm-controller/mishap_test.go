package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
)

func TestAnAPIServerThatFailsUsesUpNoRetry(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	// The API server does not trust this server, and so answers 500.
	webhook := httptest.NewTLSServer(http.NotFoundHandler())
	defer webhook.Close()
	p.Apply(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: "@NS@"}
webhooks:
- name: down.example.com
  clientConfig: {url: %q}
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "@NS@"}}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`, webhook.URL))
	testenv.Eventually(t, func() error {
		if p.TryApply("{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, namespace: '@NS@'}}", client.DryRunAll) == nil {
			return errors.New("the webhook is not in force yet")
		}
		return nil
	})

	p.declare("app", "values: {value: new}")
	if hr := p.await("app", failing("UpgradeFailed", "failed calling webhook")); hr.Status.UpgradeFailures != 0 {
		t.Errorf("%d failures were counted", hr.Status.UpgradeFailures)
	}
	p.Kubectl("delete", "validatingwebhookconfiguration", p.Namespace)
	p.await("app", ready)
	p.WantField("ConfigMap/config", "data.value", "new")
}

func TestAFieldOfTheWrongTypeUsesUpARetry(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	// The API server answers 500 to this too.
	p.declare("app", "values: {more: [{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {number: 1}}]}")
	p.await("app", stalled, failing("UpgradeFailed"))
	p.wantHistory("deployed", "failed")
}

func TestARevisionThatHelmFailedToSupersedeIsSuperseded(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	const record = "Secret/sh.helm.release.v1.app.v1"
	deployed := p.Field(record, "data.release")
	p.declare("app", "values: {value: new}")
	p.await("app", ready)
	p.wantHistory("superseded", "deployed")

	p.Kubectl("patch", record, "-p", fmt.Sprintf(`{"metadata":{"labels":{"status":"deployed"}},"data":{"release":%q}}`, deployed))
	p.AwaitField(record, "metadata.labels.status", "superseded")
	p.wantHistory("superseded", "deployed")
}
