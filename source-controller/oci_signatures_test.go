package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testregistry"
)

// cosignKey is a key pair of the real cosign.
type cosignKey struct {
	t              *testing.T
	folder, public string
	proxy          string
}

func newCosignKey(t *testing.T) cosignKey {
	t.Helper()
	// cosign calls Sigstore's public services unless each is turned off.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("cosign tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	key := cosignKey{t: t, folder: t.TempDir(), proxy: proxy.URL}
	key.run("generate-key-pair")
	public, err := os.ReadFile(filepath.Join(key.folder, "cosign.pub"))
	check(t, err)
	key.public = string(public)
	return key
}

func (k cosignKey) run(args ...string) {
	k.t.Helper()
	cmd := exec.CommandContext(k.t.Context(), "cosign", args...)
	cmd.Dir, cmd.Env = k.folder, []string{"COSIGN_PASSWORD=", "HOME=" + k.folder, "HTTPS_PROXY=" + k.proxy, "HTTP_PROXY=" + k.proxy}
	if output, err := cmd.CombinedOutput(); err != nil {
		k.t.Fatalf("cosign %v: %v\n%s", args, err, output)
	}
}

// sign runs a command of cosign, such as sign or attest, on a revision of team/app.
func (k cosignKey) sign(registry ociRegistry, revision string, command ...string) {
	k.t.Helper()
	k.run(append(command, "--key=cosign.key", "--yes", "--use-signing-config=false", "--tlog-upload=false",
		"--oidc-disable-ambient-providers", "--allow-http-registry", registry.Host+"/team/app@"+manifestDigest(revision))...)
}

func verifiedSpec(registry ociRegistry, team tenant, keys files) ociSpec {
	wanted := registry.spec(nil)
	wanted.Verification = &sourcev1.OCIVerification{SecretRef: *team.secret("keys", keys)}
	return wanted
}

func TestOCISignaturesOfCosignAreChecked(t *testing.T) {
	t.Parallel()
	trusted, stranger := newCosignKey(t), newCosignKey(t)
	for form, flag := range map[string]string{"a tag": "--new-bundle-format=false", "a bundle": "--new-bundle-format=true"} {
		t.Run(form, func(t *testing.T) {
			trusted.t, stranger.t = t, t
			registry, team := newOCIRegistry(t, testregistry.Options{}), newTenant(t)
			first := registry.push("latest", files{"a": "1"})
			source := team.oci("app", verifiedSpec(registry, team, files{"release.pub": trusted.public, "notes": "no key"})).
				fails("VerificationFailed", "it has no signature")
			registry.wantPulls(0)
			stranger.sign(registry, first, "sign", flag)
			source.reconcile().fails("VerificationFailed", "of 1 signatures, none is valid")
			trusted.sign(registry, first, "sign", flag)
			source.reconcile().readyAt(first).is("SourceVerified")
			if message := source.condition("SourceVerified").Message; !strings.HasSuffix(message, "signed by release.pub") {
				t.Errorf("SourceVerified says %q", message)
			}

			t.Log("a poll reads no signature again")
			before := registry.Count("GET ")
			source.patch(`{"spec":{"interval":"100ms"}}`).ready().staysQuiet(func() int { return registry.Count("HEAD /v2/team/app/manifests/latest") })
			if extra := registry.Count("GET ") - before; extra > 0 {
				t.Errorf("polls made %d GET requests", extra)
			}

			t.Log("new keys are tried at once, without a poll")
			source.patch(`{"spec":{"interval":%q}}`, time.Hour).ready()
			team.secret("keys", files{"other.pub": newCosignKey(t).public})
			source.fails("VerificationFailed", "of 2 signatures, none is valid").serves(files{"a": "1"})
			team.secret("keys", files{"broken.pub": "junk"})
			source.fails("VerificationFailed", "broken.pub is not a public key")
			team.secret("keys", files{"release.pub": trusted.public})
			source.readyAt(first)

			t.Log("a signature does not carry over to another manifest")
			second := registry.push("latest", files{"a": "2"})
			copySignatures(t, registry, first, second)
			source.reconcile().fails("VerificationFailed", "of 2 signatures, none is valid").serves(files{"a": "1"})
			if status := source.condition("SourceVerified").Status; status != metav1.ConditionFalse {
				t.Errorf("SourceVerified is %q", status)
			}
			source.patch(`{"spec":{"verify":null}}`).readyAt(second)
			if left := source.condition("SourceVerified"); left.Type != "" {
				t.Errorf("without verify, the status has %+v", left)
			}
		})
	}
}

// copySignatures tags what holds the signatures of one revision as if they were of another.
func copySignatures(t *testing.T, registry ociRegistry, from, to string) {
	t.Helper()
	repository, err := name.NewRepository(registry.Host + "/team/app")
	check(t, err)
	options := registry.ClientOptions(t.Context())
	tags, err := remote.List(repository, options...)
	check(t, err)
	tagOf := func(revision string) string { return strings.Replace(manifestDigest(revision), ":", "-", 1) }
	for _, tag := range tags {
		if suffix, found := strings.CutPrefix(tag, tagOf(from)); found {
			signatures, err := remote.Get(repository.Tag(tag), options...)
			check(t, err)
			check(t, remote.Tag(repository.Tag(tagOf(to)+suffix), signatures, options...))
		}
	}
}

func TestOCIBundlesAreFoundThroughTheReferrersAPI(t *testing.T) {
	t.Parallel()
	key, registry, team := newCosignKey(t), newOCIRegistry(t, testregistry.Options{}), newTenant(t)
	revision := registry.push("latest", files{"a": "1"})
	check(t, os.WriteFile(filepath.Join(key.folder, "report.json"), []byte(`{"verdict":"bad"}`), 0o600))
	key.sign(registry, revision, "attest", "--predicate=report.json", "--type=https://scanner.test/report")

	// The registry has no such API, so the index under the fallback tag is served there, and only there.
	serveReferrers := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/manifests/sha256-") {
			http.NotFound(w, r)
			return
		}
		r.URL.Path = strings.Replace(r.URL.Path, "/referrers/sha256:", "/manifests/sha256-", 1)
		next.ServeHTTP(w, r)
	}
	registry.Intercept(serveReferrers)
	source := team.oci("app", verifiedSpec(registry, team, files{"release.pub": key.public}))
	t.Log("an attestation by a trusted key is no signature")
	source.fails("VerificationFailed", "is not signed by a trusted key")

	registry.Intercept(nil)
	source.annotate("fairlead.dev/suspend", "signing").is("Suspended")
	key.sign(registry, revision, "sign")
	registry.Intercept(serveReferrers)
	source.annotate("fairlead.dev/suspend", "false").readyAt(revision)

	t.Log("a registry that fails gives no verdict")
	registry.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/referrers/") {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	})
	source.reconcile().fails("OCIArtifactPullFailed", "reading signatures")
	if status := source.condition("SourceVerified").Status; status != metav1.ConditionUnknown {
		t.Errorf("SourceVerified is %q", status)
	}
}
