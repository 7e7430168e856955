package flux_test

import (
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

func TestLimitsAreReadFromFluxItself(t *testing.T) {
	const deployment, instance, configMap = "apps/v1 Deployment", "fluxcd.controlplane.io/v1 FluxInstance", "v1 ConfigMap"
	running := func(name, container string) string {
		return spec("template: {spec: {containers: [{image: 'ghcr.io/fluxcd/" + name + ":v1', " + container + "}]}}")
	}
	patching := func(target, patch string) string {
		return fmt.Sprintf("kustomize: {patches: [{target: %s, patch: %q}]}", target, patch)
	}
	adding := func(arg string) string {
		return "[{op: add, path: /spec/template/spec/containers/0/args/-, value: " + arg + "}]"
	}
	const record = "metadata: {name: fairlead-flux-limits, namespace: fairlead-system}, "
	const others = "notification-controller --no-cross-namespace-refs; image-reflector-controller --no-cross-namespace-refs; " +
		"image-automation-controller --no-cross-namespace-refs; source-watcher --no-cross-namespace-refs"
	for _, c := range []struct{ reason, typed, fields, want, refusal string }{
		{"No flag is no limit.", deployment, running("helm-controller", "args: [--watch-all-namespaces=true, --log-level, info]"), "", ""},
		{
			"A value can follow.", deployment, running("helm-controller", "args: [--enable-leader-election, --default-service-account, x, --no-cross-namespace-refs]"),
			"helm-controller --default-service-account=x --no-cross-namespace-refs", "",
		},
		{"The last word counts.", deployment, running("kustomize-controller", "args: [--no-cross-namespace-refs=true, --no-cross-namespace-refs=False]"), "", ""},
		{
			"Variables are expanded.", deployment, running("kustomize-controller", "command: [k, '--default-service-account=$(A)'], env: [{name: A, value: x}]"),
			"kustomize-controller --default-service-account=x", "",
		},
		{"An unknown variable is no name.", deployment, running("helm-controller", "args: ['--default-service-account=$(A)']"), "", "not a valid name"},
		{"A bad value is no false.", deployment, running("helm-controller", "args: [--no-cross-namespace-refs=yes]"), "", "invalid argument"},
		{"Elsewhere the account is a cloud identity.", deployment, running("image-reflector-controller", "args: [--default-service-account=x]"), "", ""},
		{"Flux may keep to its namespace.", deployment, running("helm-controller", "args: [--watch-all-namespaces=false]"), "helm-controller --namespaces=ns", ""},
		{
			"The chart's label is enough.", deployment, "metadata: {name: notification-controller, labels: {app.kubernetes.io/part-of: flux}}, " +
				spec("template: {spec: {containers: [{image: mirror, args: [--no-cross-namespace-refs=1]}]}}"), "notification-controller --no-cross-namespace-refs", "",
		},
		{"Another's Deployment says nothing.", deployment, spec("template: {spec: {containers: [{image: helm-controller, args: [--no-cross-namespace-refs]}]}}"), "", ""},
		{
			"An instance can be multitenant.", instance, spec("cluster: {multitenant: true, tenantDefaultServiceAccount: x}"),
			"kustomize-controller --default-service-account=x --no-cross-namespace-refs; helm-controller --default-service-account=x --no-cross-namespace-refs; " + others, "",
		},
		{"The account alone does nothing.", instance, spec("cluster: {tenantDefaultServiceAccount: x}"), "", ""},
		{
			"A patch has its targets.", instance, spec(patching("{kind: Deployment, name: '(helm|source)-controller'}", adding("--default-service-account=x"))),
			"helm-controller --default-service-account=x", "",
		},
		{
			"A patch can lift a flag.", instance, spec("cluster: {multitenant: true}", patching("{name: '(kustomize|helm).*'}", adding("--no-cross-namespace-refs=false"))),
			"kustomize-controller --default-service-account=default; helm-controller --default-service-account=default; " + others, "",
		},
		{
			"A patch can go by label.", instance,
			spec(patching("{labelSelector: 'app.kubernetes.io/part-of=flux,app.kubernetes.io/component=helm-controller'}", adding("--no-cross-namespace-refs"))),
			"helm-controller --no-cross-namespace-refs", "",
		},
		{
			"A merge patch names its own target.", instance,
			spec(patching("null", "{kind: Deployment, metadata: {name: helm-controller}, spec: {template: {spec: {containers: [{name: manager, args: [--no-cross-namespace-refs]}]}}}}")),
			"helm-controller --no-cross-namespace-refs", "",
		},
		{"A broken patch may hide a flag.", instance, spec(patching("{}", "[")), "", "patches[0]: it is not valid YAML"},
		{"The record can be in git.", configMap, record + "data: {helm-controller: --no-cross-namespace-refs}", "helm-controller --no-cross-namespace-refs", ""},
		{"A misspelt flag is refused.", configMap, record + "data: {helm-controller: --no-cross-refs}", "", "unknown flag"},
		{"A misspelt entry is refused.", configMap, record + "data: {helm: --no-cross-namespace-refs}", "", "helm: there is no such entry"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			found, err := flux.InstallationIn(flux.Translate([]manifest.Object{object(t, c.typed, c.fields)}).Notes)
			if (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("want the refusal %q, got %v", c.refusal, err)
			}
			if got := flux.DescribeLimits(found.Limits); got != c.want {
				t.Errorf("got %q", got)
			}
		})
	}
}
