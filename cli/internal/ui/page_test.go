package ui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"fairlead.dev/api/core"
)

// This test is not parallel, so that its controller is gone before the other tests write statuses.
func TestAPlanIsApprovedInTheBrowser(t *testing.T) {
	s := openShop(t)
	address := startDashboard(t, adminKubeconfig, "-n", s.Namespace)
	b := openBrowser(t)
	b.do(chromedp.Navigate(address.String()))
	b.see("#total", "8 of 8")

	s.Patch("Kustomization/checkout", "test", "spec: {sync: {mode: Manual}}")
	s.AwaitField("Kustomization/checkout", "status.observedGeneration", "2")
	s.Annotate("Kustomization/reports", core.SuspendAnnotation, "Paused for the year-end close")
	s.files["apps/checkout/deployment.yaml"] = deployment("checkout", "2.14.0", 4)
	s.files["apps/checkout/login.yaml"] = secret("second-password")
	s.files["apps/search/kustomization.yaml"] = "resources: [deployment.yaml, indexer.yaml]"
	s.commit()
	b.see(".row:nth-child(1):has(.badge.bad)", "search")
	b.see(".row:nth-child(2):has(.badge.warn)", "checkout")
	b.screenshot("overview")
	b.press("g")
	b.see(".node.warn", "checkout")
	b.screenshot("graph")

	b.press("o")
	b.see("#rows", "checkout")
	b.press("/shop/checkout waiting\r\r")
	b.see("#sync", "OutOfSync")
	b.see("#plan", "checkout:2.14.0")
	b.see("#plan", "***")
	b.see("#tree", "payment-gateway")
	b.screenshot("plan")
	b.press("t")
	b.see("html[data-theme]", "")
	b.screenshot("plan-other-theme")
	if page := b.evaluate("document.documentElement.outerHTML"); strings.Contains(page, "-password") {
		t.Errorf("the page shows a Secret's value:\n%s", page)
	}
	s.WantField("Deployment/checkout", "spec.replicas", "2")

	shown := b.evaluate("document.getElementById('plan-id').textContent")
	b.click("#approve")
	b.screenshot("approve")
	b.click("#confirm")
	b.see("#sync", "Synced")
	b.see("#history", shown)
	b.see("#phase", "Succeeded")
	s.WantField("Deployment/checkout", "spec.replicas", "4")
	b.screenshot("synced")

	startFailedPod(s.Space, "checkout")
	b.see("#tree details details .status.bad", "Degraded")
	b.screenshot("pod")

	suspendResumeAndReconcile(t, s, b)
	showWholePlan(s, b)
}

func showWholePlan(s *shop, b *browser) {
	line := strings.Repeat("one of many words ", 10) + `\n`
	s.files["apps/checkout/long.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: long}, data: {text: "` + strings.Repeat(line, 1200) + `the last line"}}`
	s.commit()
	b.see("#plan", "only a part of the plan")
	b.screenshot("truncated")
	b.click("#whole-plan")
	b.see("#plan", "the last line")

	s.Annotate("Kustomization/checkout", core.SuspendAnnotation, "a freeze")
	b.see("#message", "a freeze")
	b.press("a")
	b.see("#obstacle", "it is suspended (a freeze)")
}

func suspendResumeAndReconcile(t *testing.T, s *shop, b *browser) {
	const markup = "<b id=injected>bold</b>"
	b.press("s")
	b.see("#reason", "")
	b.press(markup + "\r")
	b.see("#message", markup)
	b.see("#events", markup)
	if b.evaluate("String(document.getElementById('injected'))") != "null" {
		t.Error("text from the cluster became markup")
	}
	b.press("u")
	b.see("#suspend", "Suspend")
	b.press("r")
	b.see("#toasts", "to reconcile")
	s.AwaitField("Kustomization/checkout", "status.lastHandledReconcileAt", s.Live("Kustomization/checkout").GetAnnotations()[core.ReconcileAnnotation])
}

// BenchmarkThousandApps reports how long the page takes to show 1,000 apps. Run it with -benchtime 1x.
func BenchmarkThousandApps(bench *testing.B) {
	space := env.Space(bench)
	for i := range 1000 {
		spec := fmt.Sprintf("dependsOn: [{name: app-%d}]", i/10)
		if i < 10 {
			spec = ""
		}
		space.Apply(kustomization(fmt.Sprint("app-", i), spec))
	}
	address := startDashboard(bench, adminKubeconfig, "-n", space.Namespace)
	b := openBrowser(bench)
	for bench.Loop() {
		b.do(chromedp.Navigate("about:blank"))
		start := time.Now()
		b.do(chromedp.Navigate(address.String()))
		b.see("#total", "1000 of 1000")
		bench.ReportMetric(float64(time.Since(start).Milliseconds()), "ms/load")
		for _, step := range []struct{ unit, script string }{
			{"ms/search", "search.value = 'app-77'; search.dispatchEvent(new Event('input'))"},
			{"ms/clear", "search.value = ''; search.dispatchEvent(new Event('input'))"},
			{"ms/graph", "history.replaceState(null, '', '#/graph'); dispatchEvent(new Event('hashchange'))"},
		} {
			// Asking for a height makes the browser lay the page out.
			spent, err := chromedp.Run(b.tab, chromedp.Evaluate[float64]("{ const start = performance.now(); "+step.script+"; document.body.offsetHeight; performance.now() - start }"))
			check(bench, err)
			bench.ReportMetric(spent, step.unit)
		}
		b.see(".graph", "app-999")
	}
}
