package main

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAReleaseOfTheHelmCommandIsAdoptedAsItIs(t *testing.T) {
	for _, method := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(method, func(t *testing.T) {
			p := parallelProject(t, app(files{"chart/templates/random.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {key: {{ randAlpha 9 }}}}"}))
			p.run("helm", "install", "app", "./chart", method, "--set=image=web:1,extra.count=3")
			p.release(noWait + "values: {image: 'web:1', extra: {count: 3}}\ndriftDetection: {mode: enabled}")
			p.wantHistory("deployed")
			p.WantField("Deployment/web", "metadata.generation", "1")

			// The other manager's fields must not outlive their removal from the chart.
			p.release(noWait)
			p.WantField("ConfigMap/config", "data", "map[value:default]")
			p.WantAbsent("Deployment/web")
		})
	}
}

func TestAReleaseThatDiffersIsUpgraded(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.run("helm", "install", "app", "./chart", "--set=value=theirs")
	p.release("values: {value: ours}")
	p.WantField("ConfigMap/config", "data.value", "ours")

	p.run("helm", "rollback", "app", "1", "--force-conflicts")
	p.AwaitEvent("app", "UpgradeSucceeded", "revision 4")
	p.WantField("ConfigMap/config", "data.value", "ours")

	p.run("helm", "uninstall", "app")
	p.AwaitField("ConfigMap/config", "data.value", "ours")
}

func TestAnUninstallThatSomeoneElseHasBegunIsNotJoined(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.Kubectl("label", "--overwrite", "secret", "sh.helm.release.v1.app.v1", "status=uninstalling")
	p.await("app", condition("Ready", metav1.ConditionFalse, "Progressing", "uninstalling; waiting a moment"))
	p.run("helm", "uninstall", "app")
	p.await("app", ready)
	p.Live("ConfigMap/config")
}

func TestAReleaseWithAnotherSubchartIsUpgraded(t *testing.T) {
	umbrella := func(version string) files {
		return files{
			"chart/Chart.yaml":                    "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: sub, version: " + version + "}]\n",
			"chart/charts/sub/Chart.yaml":         "apiVersion: v2\nname: sub\nversion: " + version + "\n",
			"chart/charts/sub/templates/sub.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: sub}, data: {version: {{ .Chart.Version }}}}",
		}
	}
	p, same := parallelProject(t, app(umbrella("1.0.0"))), newProject(t, app(umbrella("1.0.0")))
	same.run("helm", "install", "app", "./chart")
	same.release("")
	same.wantHistory("deployed")

	p.run("helm", "install", "app", "./chart")
	p.commit(umbrella("2.0.0"))
	p.AwaitField("GitRepository/repo", "status.artifact.revision", p.revision)
	p.release("")
	p.WantField("ConfigMap/sub", "data.version", "2.0.0")
}

func TestAReleaseWhoseSubchartHasOtherContentIsUpgraded(t *testing.T) {
	sub := func(value string) files {
		return files{
			"chart/charts/sub/Chart.yaml":         "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
			"chart/charts/sub/templates/sub.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: sub}, data: {value: " + value + "}}",
		}
	}
	p := parallelProject(t, app(sub("old")))
	p.run("helm", "install", "app", "./chart")
	p.commit(sub("new"))
	p.AwaitField("GitRepository/repo", "status.artifact.revision", p.revision)
	p.release("")
	p.WantField("ConfigMap/sub", "data.value", "new")
}
