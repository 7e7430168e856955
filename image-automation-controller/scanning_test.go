package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

func TestScansAPrivateRegistryOverTLS(t *testing.T) {
	t.Parallel()
	private, err := testregistry.Start(t.Context(), testregistry.Options{Username: "puller", Password: "s3cret-pull", TLS: true})
	check(t, err)
	defer private.Close()
	digest, err := private.Push(t.Context(), "web:1.0.0", nil)
	check(t, err)
	_, err = private.Push(t.Context(), "web:sha256-abc.sig", nil)
	check(t, err)
	p := newProject(t)
	p.secret("ca", map[string]string{"ca.crt": string(private.CA)})
	p.secret("pull", map[string]string{".dockerconfigjson": string(private.DockerConfig())})
	p.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: @NS@}, imagePullSecrets: [{name: pull}]}")
	p.object("ImagePolicy", "web", "imageRepositoryRef: {name: web}, "+anyVersion)
	spec := "image: '" + private.Host + "/web', interval: 1h, certSecretRef: {name: ca}, "

	p.object("ImageRepository", "web", spec)
	p.repository(failing[*repositoryObject]("AuthenticationFailed", "401"))
	p.policy(failing[*policyObject]("DependencyNotReady", "401"))
	for _, access := range []string{"secretRef: {name: pull}", "serviceAccountName: app"} {
		p.object("ImageRepository", "web", spec+access)
		p.repository(ready[*repositoryObject]("Found 1 tag"))
		p.policy(picks("1.0.0@" + digest))
	}
	p.object("ImageRepository", "web", spec+"provider: aws")
	p.repository(failing[*repositoryObject]("AuthenticationFailed", "--allow-cloud-identity"))
}

func TestAHundredThousandTagsInPages(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	digest := p.push("99.999.0")
	p.intercept(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/tags/list") {
			registry.ServeHTTP(w, r)
			return
		}
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		tags := make([]string, 1000)
		for i := range tags {
			tags[i] = fmt.Sprintf("%d.%d.0", page, i)
		}
		if page < 99 {
			w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"tags": tags})
	})
	p.object("ImageRepository", "web", "image: '@IMAGE@', insecure: true, interval: 1h")
	p.object("ImagePolicy", "web", "imageRepositoryRef: {name: web}, "+anyVersion)
	if scan := p.repository(ready[*repositoryObject]("100000 tags")).Status.LastScanResult; len(scan.LatestTags) != 10 {
		t.Errorf("the status shows %d tags", len(scan.LatestTags))
	}
	p.policy(picks("99.999.0@" + digest))
}

func TestRetryAfterIsHonouredWithoutHoldingAWorker(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	p.follow(anyVersion)
	p.repository(failing[*repositoryObject]("RateLimited", "left alone until"))
	p.Annotate("ImageRepository/web", "fairlead.dev/reconcile", "now")
	p.AwaitField("ImageRepository/web", "status.lastHandledReconcileAt", "now")
	if p.scans() != 1 {
		t.Errorf("the registry was asked %d times", p.scans())
	}
}

func TestDigestReflection(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	index, err := random.Index(16, 1, 2)
	check(t, err)
	target, err := name.ParseReference(p.image+":latest", name.Insecure)
	check(t, err)
	check(t, remote.WriteIndex(target, index, images.ClientOptions(t.Context())...))
	first, err := index.Digest()
	check(t, err)
	const latest = "policy: {alphabetical: {}}, filterTags: {pattern: ^latest$}, "
	p.follow(latest)
	p.policy(picks("latest@" + first.String()))

	second := p.push("latest")
	p.Annotate("ImagePolicy/web", "fairlead.dev/reconcile", "now")
	p.AwaitField("ImagePolicy/web", "status.lastHandledReconcileAt", "now")
	p.WantField("ImagePolicy/web", "status.latestRef.digest", first.String())

	p.follow(latest + "digestReflectionPolicy: Always, interval: 200ms")
	p.policy(picks("latest@" + second))
	p.policy(picks("latest@" + p.push("latest")))
	p.WantField("ImagePolicy/web", "status.observedPreviousRef.digest", second)

	p.follow(latest + "digestReflectionPolicy: Never")
	p.AwaitField("ImagePolicy/web", "status.latestRef.digest", "<nil>")
	if pulls := images.Count("GET /v2/" + p.Namespace + "/web/manifests"); pulls > 0 {
		t.Errorf("%d manifests were pulled, where HEAD would do", pulls)
	}
}

func TestOtherNamespacesNeedAccessFromAndTheOperatorsLeave(t *testing.T) {
	owner, guest := newProject(t), newProject(t)
	owner.push("1.0.0")
	owner.commit(nil)
	owner.follow(anyVersion)
	guest.object("ImagePolicy", "web", "imageRepositoryRef: {name: web, namespace: "+owner.Namespace+"}, "+anyVersion)
	guest.object("ImageUpdateAutomation", "web", "sourceRef: {name: web, namespace: "+owner.Namespace+"}, interval: 1h, git: {commit: {"+author+"}}")
	guest.policy(failing[*policyObject]("AccessDenied", "accessFrom"))
	owner.Patch("ImageRepository/web", "test", "spec: {accessFrom: {namespaceSelectors: [{matchLabels: {team: blue}}]}}")
	env.Kubectl(t, "label", "namespace", guest.Namespace, "team=blue")
	guest.policy(picks("1.0.0"))
	guest.automation(ready[*automationObject]())

	restartController(t, func() {}, "--no-cross-namespace-refs")
	defer restartController(t, func() {})
	guest.policy(failing[*policyObject]("AccessDenied", "--no-cross-namespace-refs"))
	testenv.Await(guest.Space, "web", failing[*automationObject]("AccessDenied", "--no-cross-namespace-refs"))
}
