package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

var (
	metricName = regexp.MustCompile(`\bfairlead_\w+`)
	labelUse   = regexp.MustCompile(`by \(([^)]+)\)|\$labels\.(\w+)`)
)

func TestRulesAndDashboardNameOnlyMetricsThatAreExported(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.alert("chat", "generic", anyRepo)
	m.AwaitField("Provider/chat", "status.observedGeneration", "1")
	m.deploy(map[string]string{"app/a.yaml": configMap("1")})
	exported := testenv.Metrics(t, kustomizer) + testenv.Metrics(t, process)
	kustomize, err := localcluster.FindTool("kustomize")
	check(t, err)
	output, err := exec.Command(kustomize, "build", "../manifests/monitoring").Output()
	check(t, err)
	wantAll(t, string(output), "kind: PodMonitor", "honorLabels: true", "FairleadNotReady", "FairleadOutOfSync", "FairleadSuspendedTooLong", `"panels"`)

	var series string
	for _, name := range metricName.FindAllString(string(output), -1) {
		line := regexp.MustCompile(`(?m)^` + name + `\{.*`).FindString(exported)
		if series += line; line == "" {
			t.Errorf("%s is not exported", name)
		}
	}
	for _, use := range labelUse.FindAllStringSubmatch(string(output), -1) {
		for label := range strings.SplitSeq(use[1]+use[2], ", ") {
			if !regexp.MustCompile(`[{,]` + label + `="`).MatchString(series) {
				t.Errorf("no metric has the label %s", label)
			}
		}
	}
}
