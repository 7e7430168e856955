package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/view/model"
)

// startFailedPod does for a Deployment what its controllers and a node would, had its pod failed.
func startFailedPod(space *testenv.Space, app string) {
	owner := func(kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %q, controller: true}]", kind, name, space.Kubectl("get", kind, name, "-o", "jsonpath={.metadata.uid}"))
	}
	labels, pod := "labels: {app: "+app+"}", "{containers: [{name: app, image: app}]}"
	space.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: "@NS@", name: %[1]s-7d9c, %[2]s, %[3]s},
  spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {%[2]s}, spec: %[4]s}}}`, app, labels, owner("Deployment", app), pod))
	space.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: "@NS@", name: %s-7d9c-x2k4p, %s, %s}, spec: %s}`, app, labels, owner("ReplicaSet", app+"-7d9c"), pod))
	space.SetStatus("Pod/"+app+"-7d9c-x2k4p", "{phase: Failed}")
}

func outline(node model.Node, indent string) []string {
	lines := []string{fmt.Sprintf("%s%s/%s %s", indent, node.Kind, node.Name, node.Health)}
	for _, child := range node.Children {
		lines = append(lines, outline(child, indent+"  ")...)
	}
	return lines
}

func TestTheTreeReachesThroughAppsAndWorkloads(t *testing.T) {
	t.Parallel()
	space := env.Space(t)
	const app = `{v: v1, id: "@NS@_%s_kustomize.fairlead.dev_Kustomization"}`
	for name, inventory := range map[string]string{
		"root":   fmt.Sprintf("entries: ["+app+", "+app+", "+app+"]", "remote", "root", "web"),
		"web":    `entries: [{v: v1, id: "@NS@_web_apps_Deployment"}, {v: v1, id: "@NS@_gone__ConfigMap"}, {v: v1, id: "@NS@_odd_unserved.test_Widget"}]`,
		"remote": `cluster: {host: "https://other.test"}, entries: [{v: v1, id: "@NS@_web_apps_Deployment"}]`,
	} {
		space.Apply(kustomization(name, "suspend: true"))
		space.SetStatus("Kustomization/"+name, space.Fill(`{inventory: {`+inventory+`},
  conditions: [{type: Suspended, status: "True", reason: Suspended, message: paused, lastTransitionTime: "2030-01-01T00:00:00Z"}]}`))
	}
	space.Apply(strings.Replace(deployment("web", "1", 1), "metadata: {", `metadata: {namespace: "@NS@", `, 1))
	startFailedPod(space, "web")

	client, err := model.New(env.Config)
	check(t, err)
	tree, err := client.Tree(t.Context(), model.Ref{Kind: "ks", Namespace: space.Namespace, Name: "root"})
	check(t, err)
	want := []string{
		"Kustomization/root Healthy",
		"  Kustomization/remote Healthy",
		"    Deployment/web Unknown",   // not the one of that name in this cluster
		"  Kustomization/root Healthy", // an app that applies itself is opened once
		"  Kustomization/web Healthy",
		"    ConfigMap/gone Missing",
		"    Deployment/web Progressing",
		"      ReplicaSet/web-7d9c Progressing",
		"        Pod/web-7d9c-x2k4p Degraded",
		"    Widget/odd Unknown",
	}
	if diff := cmp.Diff(want, outline(tree, "")); diff != "" {
		t.Error(diff)
	}
}
