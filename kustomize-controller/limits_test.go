package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatPassesALimitIsRefusedBeforeAnyWrite(t *testing.T) {
	withFlags(t, "--max-inventory-bytes=1k", "--max-artifact-bytes=100k", "--max-cel-cost=100")
	p := newProject(t)
	configMaps := func(prefix string, count int) files {
		var all []string
		for i := range count {
			all = append(all, configMap(fmt.Sprint(prefix, strings.Repeat("x", 100), i), "1"))
		}
		return files{"app/all.yaml": strings.Join(all, "\n---\n")}
	}
	first := func(prefix string) string { return "ConfigMap/" + prefix + strings.Repeat("x", 100) + "0" }
	p.commit(configMaps("a", 3))
	p.deploy("app", "")

	p.commit(configMaps("b", 10))
	p.await("app", failing("InventoryTooLarge", "1000 bytes (--max-inventory-bytes)", "split them up"), inventorySize(3))
	p.WantAbsent(first("b"))
	// Drift is still repaired from the build that fitted.
	p.Delete(first("a"))
	p.AwaitField(first("a"), "kind", "ConfigMap")

	p.commit(configMaps("c", 4))
	p.await("app", failing("InventoryTooLarge", "3 are there only until they are pruned"))
	p.WantAbsent(first("c"))
	p.commit(configMaps("a", 4))
	p.await("app", p.applied, inventorySize(4))

	p.declare("app", `{wait: true, timeout: 1s, healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "lists.range(500).all(i, i >= 0)"}]}`)
	p.await("app", failing("HealthCheckFailed", "--max-cel-cost"))

	p.commit(files{"large.txt": strings.Repeat("x", 200_000)})
	p.await("app", failing("ArtifactFailed", "100000 bytes (--max-artifact-bytes)"))
}

func TestARunawayIsRefusedAndOtherAppsGoOn(t *testing.T) {
	// With both limits low, a busy machine would decide which is met first.
	withFlags(t, "--max-build-memory=100Mi")
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "other/b.yaml": configMap("b", "1"), "judged/c.yaml": configMap("c", "1")})
	p.deploy("app", "")

	doubling := "{select: {}, options: {delimiter: '-', index: -1}, fieldPaths: [" + strings.Repeat("metadata.name,", 40) + "]}"
	p.commit(files{"app/kustomization.yaml": "resources: [a.yaml]\nreplacements: [{source: {kind: ConfigMap}, targets: [" + doubling + "]}]"})
	nesting := "[data]" + strings.Repeat(".map(a, dyn([a, a]))", 40) + ".all(a, a == a)"
	p.deploy("other", `{wait: true, healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "size(data) > 0"}]}`)
	p.await("app", failing("BuildFailed", "building app: kustomize was stopped", "100Mi of memory (--max-build-memory)"), inventorySize(1))

	// Drift is still repaired from the last build, and the next commit mends the app.
	p.Delete("ConfigMap/a")
	p.AwaitField("ConfigMap/a", "kind", "ConfigMap")
	p.commit(files{"app/kustomization.yaml": removed})
	p.await("app", p.applied)

	withFlags(t, "--max-build-time=2s")
	p.declare("judged", `{wait: true, timeout: 1s, healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "`+nesting+`"}]}`)
	p.await("judged", failing("HealthCheckFailed", "ConfigMap/", "CEL was stopped", "2s (--max-build-time)"))
}

func TestTwoLargeBuildsAtOnceKeepToThePodsMemory(t *testing.T) {
	process.Kill()
	t.Cleanup(func() { restartController(t, func() {}) })
	kubeconfig, err := env.Kubeconfig(controllerUser, "system:masters")
	check(t, err)
	process, err = env.StartControllerWithEnv(kubeconfig, []string{"PATH=", "HOME=", "GOMEMLIMIT=200MiB"})
	check(t, err)

	// kustomize reads the ballast, and leaves it out of its result.
	large := func(name string, objects int) string {
		all := configMap(name, "1")
		for i := range objects {
			all += fmt.Sprintf("\n---\n{apiVersion: v1, kind: Ballast, metadata: {name: b%d, annotations: {config.kubernetes.io/local-config: 'true'}}, list: [%s]}",
				i, strings.Repeat("1,", 50_000))
		}
		return all
	}
	p := newProject(t)
	p.commit(files{"first/a.yaml": large("first", 5), "second/a.yaml": large("second", 5), "huge/a.yaml": large("huge", 20)})
	p.declare("first", "")
	p.declare("second", "")
	p.await("first", p.applied)
	p.await("second", p.applied)

	p.declare("huge", "")
	p.await("huge", failing("BuildFailed", "GOMEMLIMIT"))
	p.WantAbsent("ConfigMap/huge")
}
