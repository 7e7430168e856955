package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testregistry"
)

const fromCharts = "HelmRepository/charts"

func TestAnUnchangedIndexIsNeitherDownloadedNorWrittenAbout(t *testing.T) {
	for _, validator := range []string{"Last-Modified", "ETag"} {
		t.Run(validator, func(t *testing.T) {
			t.Parallel()
			site := newChartSite(t)
			site.publish("web", "1.0.0")
			check(t, os.Chtimes(filepath.Join(site.root, "index.yaml"), time.Time{}, time.Now().Add(-time.Hour)))
			if validator == "ETag" {
				site.intercept(func(w http.ResponseWriter, r *http.Request, folder http.Handler) {
					if info, err := os.Stat(filepath.Join(site.root, r.URL.Path)); err == nil {
						w.Header().Set("ETag", fmt.Sprintf(`"%d"`, info.Size()))
					}
					r.Header.Del("If-Modified-Since")
					folder.ServeHTTP(w, r)
				})
			}
			tenant := newTenant(t)
			repository := tenant.helmRepository("charts", helmRepositorySpec{URL: site.URL, Interval: &metav1.Duration{Duration: 100 * time.Millisecond}}).ready().serves(site.index())
			chart := tenant.helmChart(fromCharts, chartSelection{Chart: "web"}).readyAt("1.0.0")
			before, polls := repository.latest.ResourceVersion, site.count("304")
			repository.await("more polls", func() bool { return site.count("304") >= polls+3 })
			if downloads := site.count("200 /index.yaml"); downloads != 1 || repository.latest.ResourceVersion != before {
				t.Errorf("%d downloads, and the version went from %s to %s", downloads, before, repository.latest.ResourceVersion)
			}
			newer := site.publish("web", "1.1.0")
			chart.readyAt("1.1.0").serves(newer)
		})
	}
}

func TestVersionsArePickedAsHelmPicksThem(t *testing.T) {
	t.Parallel()
	site, tenant := newChartSite(t), newTenant(t)
	archives := map[string][]byte{}
	for _, version := range []string{"1.2.0", "1.10.0+b", "v2.0.0", "3.0.0-rc.1"} {
		_, archives[version] = site.helm.pack("web", version, site.root)
	}
	repository := tenant.helmRepository("charts", helmRepositorySpec{URL: site.URL + "/"})
	site.helm.run("repo", "index", site.root)
	site.helm.run("repo", "add", "site", site.URL)
	picks := map[string]string{}
	for _, wanted := range []string{"*", "1.x", "~1.2", "1.10.0", "2.0.0", ">=1.0.0-0"} {
		_, rest, _ := strings.Cut(site.helm.run("show", "chart", "site/web", "--version", wanted), "\nversion: ")
		picks[wanted] = strings.TrimSpace(rest)
	}
	for _, format := range []string{"--json=false", "--json"} {
		site.helm.run("repo", "index", site.root, format)
		index := repository.reconcile().serves(site.index()).artifact().Revision
		for wanted, version := range picks {
			chart := tenant.helmChart(fromCharts, chartSelection{Chart: "web", Version: wanted})
			chart.await("this index", func() bool { return chart.latest.Status.ObservedSourceArtifactRevision == index }).readyAt(version).serves(archives[version])
		}
	}
}

func TestABadRepositoryOrChartKeepsTheLastGoodArtifact(t *testing.T) {
	t.Parallel()
	site, tenant := newChartSite(t), newTenant(t)
	good := site.publish("web", "1.0.0")
	site.write("huge-1.0.0.tgz", strings.Repeat("0", 10<<20+1))
	site.write("text-1.0.0.tgz", "top-secret-text")
	site.write("index.yaml", strings.Replace(string(site.index()), "entries:\n", `entries:
  huge: [{version: 1.0.0, urls: [huge-1.0.0.tgz]}]
  text: [{version: 1.0.0, urls: [text-1.0.0.tgz]}]
  gone: [{version: 1.0.0, urls: ["gone-1.0.0.tgz?token=top-secret-token"]}]
  forged: [{version: 1.0.0, urls: [web-1.0.0.tgz], digest: abc}]
`, 1))
	index := site.index()
	repository := tenant.helmRepository("charts", helmRepositorySpec{URL: site.URL}).ready()
	chart := tenant.helmChart(fromCharts, chartSelection{Chart: "web", ValuesFiles: []string{"./values.yaml", "nope.yaml"}, IgnoreMissingValuesFiles: true}).readyAt("1.0.0")
	if found := chart.latest.Status.ObservedValuesFiles; len(found) != 1 || found[0] != "values.yaml" {
		t.Errorf("the values files found are %q", found)
	}
	for _, test := range []struct {
		why           string
		wanted        chartSelection
		reason, cause string
	}{
		{"a typo in the name is named", chartSelection{Chart: "wbe"}, "InvalidChartReference", `has no chart "wbe"`},
		{"a missing version shows what there is", chartSelection{Chart: "web", Version: "2.x"}, "InvalidChartReference", `matches "2.x"; its highest is 1.0.0`},
		{"a range must parse", chartSelection{Chart: "web", Version: "latest"}, "InvalidChartReference", "neither a version nor a range"},
		{"a values file must be in the chart", chartSelection{Chart: "web", ValuesFiles: []string{"prod.yaml"}}, "ValuesFilesFailed", "prod.yaml does not exist in the chart web 1.0.0"},
		{"a download has a limit", chartSelection{Chart: "huge"}, "ChartPullFailed", "--max-chart-bytes"},
		{"what is no archive is not passed on", chartSelection{Chart: "text"}, "ChartPullFailed", "not a chart archive"},
		{"a dead link shows without its query", chartSelection{Chart: "gone"}, "ChartPullFailed", "gone-1.0.0.tgz: the server answered 404"},
		{"the index's digest binds", chartSelection{Chart: "forged"}, "ChartPullFailed", "but the index says sha256:abc"},
		{"verify must not pass for a check where there is none", chartSelection{Chart: "web", Verification: &sourcev1.OCIVerification{SecretRef: *tenant.secret("keys", nil)}}, "VerificationFailed", "type oci"},
	} {
		t.Log(test.why)
		chart.edit(func(c *sourcev1.HelmChart) { c.Spec.ChartSelection = test.wanted }).fails(test.reason, test.cause).serves(good).hides("top-secret")
	}
	chart.edit(func(c *sourcev1.HelmChart) { c.Spec.ChartSelection = chartSelection{Chart: "web"} }).readyAt("1.0.0")

	site.write("index.yaml", "<html>top-secret-page</html>")
	repository.reconcile().fails("IndexationFailed", "not that of a Helm repository: line 1").serves(index).hides("top-secret")
	chart.reconcile().ready()
	repository.edit(func(r *sourcev1.HelmRepository) { r.Spec.URL += "/moved" })
	chart.fails("SourceNotReady", "moved/index.yaml: the server answered 404").serves(good)
}

func TestManyChartsShareADownloadButNotTheirCredentials(t *testing.T) {
	t.Parallel()
	site := newChartSite(t)
	content := site.publish("web", "1.0.0")
	site.requirePassword(".tgz", "right-password")
	declareWith := func(n tenant, password string) {
		n.helmRepository("charts", helmRepositorySpec{URL: site.URL, SecretRef: n.secret("login", files{"username": "me", "password": password})})
	}
	// The charts come first, so that the index wakes them all at once.
	var charts []*helmChart
	tenants := []tenant{newTenant(t), newTenant(t)}
	for i := range 8 {
		charts = append(charts, tenants[i%2].helmChart(fromCharts, chartSelection{Chart: "web"}))
	}
	for _, n := range tenants {
		declareWith(n, "right-password")
	}
	for _, chart := range charts {
		chart.readyAt("1.0.0").serves(content)
	}

	stranger := newTenant(t)
	declareWith(stranger, "wrong-password")
	refused := stranger.helmChart(fromCharts, chartSelection{Chart: "web"}).fails("AuthenticationFailed", "401")
	if refused.hides("wrong-password"); refused.artifact() != nil {
		t.Error("a tenant got a chart that its password cannot fetch")
	}
	stranger.secret("login", files{"username": "me", "password": "right-password\n"})
	refused.readyAt("1.0.0")
	if downloads := site.count("200 /web"); downloads != 1 {
		t.Errorf("%d downloads", downloads)
	}
}

func TestAPasswordGoesToAnotherHostOnlyWithPassCredentials(t *testing.T) {
	t.Parallel()
	home, other, tenant := newChartSite(t), newChartSite(t), newTenant(t)
	other.publish("linked", "1.0.0")
	other.publish("redirected", "1.0.0")
	home.write("index.yaml", strings.Replace(string(other.index()), "- linked-", "- "+other.URL+"/linked-", 1))
	other.requirePassword("", "password")
	home.intercept(func(w http.ResponseWriter, r *http.Request, folder http.Handler) {
		if _, password, _ := r.BasicAuth(); password != "password" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/index.yaml" {
			folder.ServeHTTP(w, r)
		} else {
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusFound)
		}
	})
	repository := tenant.helmRepository("charts", helmRepositorySpec{URL: home.URL}).fails("AuthenticationFailed", "401")
	repository.edit(func(r *sourcev1.HelmRepository) {
		r.Spec.SecretRef = tenant.secret("login", files{"username": "me", "password": "password"})
	}).ready()
	linked := tenant.helmChart(fromCharts, chartSelection{Chart: "linked"}).fails("AuthenticationFailed", "only with passCredentials")
	redirected := tenant.helmChart(fromCharts, chartSelection{Chart: "redirected"}).fails("AuthenticationFailed", "only with passCredentials")
	repository.edit(func(r *sourcev1.HelmRepository) { r.Spec.PassCredentials = true })
	linked.readyAt("1.0.0")
	redirected.readyAt("1.0.0")
}

func TestAClientCertificateGoesToTheRepositoryAlone(t *testing.T) {
	t.Parallel()
	home, other, tenant := newUnstartedChartSite(t), newUnstartedChartSite(t), newTenant(t)
	home.TLS, other.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, &tls.Config{ClientAuth: tls.RequestClientCert}
	var shown atomic.Bool
	other.intercept(func(w http.ResponseWriter, r *http.Request, folder http.Handler) {
		shown.Store(len(r.TLS.PeerCertificates) > 0)
		folder.ServeHTTP(w, r)
	})
	home.StartTLS()
	other.StartTLS()
	content := other.publish("web", "1.0.0", "--url", other.URL)
	home.write("index.yaml", string(other.index()))

	repository := tenant.helmRepository("charts", helmRepositorySpec{URL: home.URL}).fails("IndexationFailed", "certificate")
	certificates := chartClientCertificate(t)
	certificates["ca.crt"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: home.Certificate().Raw}))
	repository.edit(func(r *sourcev1.HelmRepository) { r.Spec.CertSecretRef = tenant.secret("tls", certificates) }).ready()
	if tenant.helmChart(fromCharts, chartSelection{Chart: "web"}).serves(content); shown.Load() {
		t.Error("the other host was shown the client certificate")
	}
}

func chartClientCertificate(t *testing.T) files {
	t.Helper()
	pair, certificate, err := testregistry.SelfSigned("client")
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	check(t, err)
	return files{"tls.crt": string(certificate), "tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}
}
