package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testregistry"
)

func TestAChartInARegistryIsDownloadedOnceForAllWhoMayPullIt(t *testing.T) {
	t.Parallel()
	registry, helm := startChartRegistry(t, testregistry.Options{Username: "me", Password: "right-password"}), newHelm(t)
	login := []string{"--username=me", "--password=right-password"}
	content := helm.push(registry, "web", "1.0.0+build.7", login...)
	helm.push(registry, "web", "2.0.0-rc.1", login...)
	tenantWith := func(secret files) (tenant, *helmRepository) {
		n, wanted := newTenant(t), chartRegistrySpec(registry)
		wanted.SecretRef = n.secret("login", secret)
		return n, n.helmRepository("charts", wanted).ready()
	}
	first, repository := tenantWith(files{"username": "me", "password": "right-password"})
	second, _ := tenantWith(files{".dockerconfigjson": string(registry.DockerConfig())})
	if repository.artifact() != nil {
		t.Error("a registry has no index")
	}
	before := registry.Count("GET /v2/charts/web/blobs/")
	var charts []*helmChart
	for _, version := range []string{"*", "1.x", "1.0.0+build.7"} {
		for _, n := range []tenant{first, second} {
			charts = append(charts, n.helmChart(fromCharts, chartSelection{Chart: "web", Version: version}))
		}
	}
	for _, chart := range charts {
		chart.readyAt("1.0.0+build.7").serves(content).reconcile()
	}
	if downloads := registry.Count("GET /v2/charts/web/blobs/") - before; downloads != 1 {
		t.Errorf("%d downloads", downloads)
	}
	stranger, _ := tenantWith(files{"username": "me", "password": "wrong-password"})
	refused := stranger.helmChart(fromCharts, chartSelection{Chart: "web", Version: "1.0.0+build.7"}).fails("AuthenticationFailed", "401")
	if refused.hides("wrong-password"); refused.artifact() != nil {
		t.Error("a tenant got a chart that its password cannot fetch")
	}

	newer := helm.push(registry, "web", "1.1.0", login...)
	chart := charts[0].reconcile().readyAt("1.1.0").serves(newer)
	chart.edit(func(c *sourcev1.HelmChart) { c.Spec.Version = "9.9.9" }).fails("InvalidChartReference", "web:9.9.9").serves(newer)
	chart.edit(func(c *sourcev1.HelmChart) { c.Spec.Chart, c.Spec.Version = "wbe", "*" }).fails("InvalidChartReference", "charts/wbe").serves(newer)
	repository.edit(func(r *sourcev1.HelmRepository) { r.Spec.SecretRef.Name = "nope" }).fails("AuthenticationFailed", "nope not found")
}

func TestAnIndexMayPointIntoARegistry(t *testing.T) {
	t.Parallel()
	registry, site, tenant := startChartRegistry(t, testregistry.Options{}), newChartSite(t), newTenant(t)
	content := site.helm.push(registry, "web", "1.0.0")
	site.write("index.yaml", fmt.Sprintf("apiVersion: v1\nentries:\n  web:\n  - version: 1.0.0\n    digest: %x\n    urls:\n    - oci://%s/charts/web:1.0.0\n", sha256.Sum256(content), registry.Host))
	tenant.helmRepository("charts", helmRepositorySpec{URL: site.URL, Insecure: true})
	tenant.helmChart(fromCharts, chartSelection{Chart: "web"}).readyAt("1.0.0").serves(content)
}

// signChart writes a signature as cosign does, and returns the public key.
func signChart(t *testing.T, registry *testregistry.Registry, version string) string {
	t.Helper()
	reference, err := name.ParseReference(registry.Host+"/charts/web:"+version, name.Insecure)
	check(t, err)
	manifest, err := remote.Head(reference, registry.ClientOptions(t.Context())...)
	check(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	payload := fmt.Appendf(nil, `{"critical":{"image":{"docker-manifest-digest":%q},"type":"cosign container image signature"}}`, manifest.Digest)
	hash := sha256.Sum256(payload)
	signature, err := ecdsa.SignASN1(rand.Reader, key, hash[:])
	check(t, err)
	_, err = registry.Push(t.Context(), "charts/web:sha256-"+manifest.Digest.Hex+".sig", nil, testregistry.Layer{
		MediaType: "application/vnd.dev.cosign.simplesigning.v1+json", Content: payload,
		Annotations: map[string]string{"dev.cosignproject.cosign/signature": base64.StdEncoding.EncodeToString(signature)},
	})
	check(t, err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
}

func TestOnlyASignedChartReplacesTheArtifact(t *testing.T) {
	t.Parallel()
	registry, helm, tenant := startChartRegistry(t, testregistry.Options{}), newHelm(t), newTenant(t)
	signed := helm.push(registry, "web", "1.0.0")
	keys := files{"first.pub": signChart(t, registry, "1.0.0")}
	repository := tenant.helmRepository("charts", chartRegistrySpec(registry))
	chart := tenant.helmChart(fromCharts, chartSelection{Chart: "web", Verification: &sourcev1.OCIVerification{SecretRef: *tenant.secret("keys", keys)}})
	if verified := chart.readyAt("1.0.0").condition("SourceVerified"); verified.Status != "True" || !strings.Contains(verified.Message, "first.pub") {
		t.Errorf("SourceVerified is %+v", verified)
	}

	newer := helm.push(registry, "web", "1.1.0")
	// Another chart has downloaded it, which must not stand in for the check.
	unchecked := tenant.helmChart(fromCharts, chartSelection{Chart: "web"}).readyAt("1.1.0")
	chart.reconcile().fails("VerificationFailed", "version 1.1.0").serves(signed)
	keys["second.pub"] = signChart(t, registry, "1.1.0")
	chart.reconcile().fails("VerificationFailed", "not signed by a trusted key").serves(signed)
	tenant.secret("keys", keys)
	chart.readyAt("1.1.0").serves(newer)

	repository.suspend()
	helm.push(registry, "web", "1.2.0")
	if version := unchecked.reconcile().artifact().Revision; version != "1.1.0" {
		t.Errorf("a suspended registry gave %s", version)
	}
	repository.annotate(nil)
	unchecked.readyAt("1.2.0")
}
