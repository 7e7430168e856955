package registry_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/testing/testregistry"
)

const password = "registry-password"

// fixture is a registry with team/app:1.0.0, and a client that logs in to it.
type fixture struct {
	server     *testregistry.Registry
	repository *registry.Repository
	digest     string
}

func newFixture(t *testing.T, options testregistry.Options) fixture {
	t.Helper()
	t.Parallel()
	server, err := testregistry.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(server.Close)
	digest, err := server.Push(t.Context(), "team/app:1.0.0", nil, testregistry.Layer{MediaType: "text/plain", Content: []byte("content")})
	check(t, err)
	var certs map[string][]byte
	if options.TLS {
		certs = map[string][]byte{"ca.crt": server.CA}
	}
	pool, err := outbound.NewPool(certs, nil)
	check(t, err)
	repository, err := registry.Open(server.Host+"/team/app", registry.Options{
		Pool: pool, Insecure: !options.TLS, Login: &authn.Basic{Username: "ann", Password: password},
	})
	check(t, err)
	return fixture{server, repository, digest}
}

// answer has the front reply to the requests whose path holds the text.
func (f fixture) answer(text string, reply http.HandlerFunc) {
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.Method+" "+r.URL.Path, text) {
			next = reply
		}
		next.ServeHTTP(w, r)
	})
}

func (f fixture) pull(t *testing.T, maxBytes int64) (string, error) {
	t.Helper()
	manifest, err := f.repository.Manifest(t.Context(), f.digest)
	if err != nil {
		return "", err
	}
	var content bytes.Buffer
	err = f.repository.Blob(t.Context(), &content, manifest.Layers[0], maxBytes)
	return content.String(), err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func TestListingFollowsAHundredPages(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	f.answer("/tags/list", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		if page < 99 {
			w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
		}
		tags := make([]string, 1000)
		for i := range tags {
			tags[i] = fmt.Sprintf(`"1.%d.%d"`, page, i)
		}
		_, _ = fmt.Fprintf(w, `{"manifest":{"x":[1]},"tags":[%s],"name":"team/app"}`, strings.Join(tags, ","))
	})
	count := 0
	check(t, f.repository.Tags(t.Context(), func(string) { count++ }))
	tag, err := f.repository.HighestTag(t.Context(), "1.x", "")
	check(t, err)
	if count != 100_000 || tag != "1.99.999" {
		t.Errorf("of %d tags the highest is %s", count, tag)
	}
}

func TestABrokenListingIsNoShorterOne(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	for _, c := range []struct{ reason, link, body, want string }{
		{"a cut page could hide the highest version", "", `{"tags":["1.0.0"`, "reading the listing"},
		{"a web page is no empty list", "", `<html>`, "reading the listing"},
		{"pages may not go round", `<?n=1000>; rel=next`, `{"tags":["1.0.0"]}`, "do not end"},
		{"nor lead to another host", `<https://other.invalid/>; rel="next"`, `{"tags":["1.0.0"]}`, "leaves the registry"},
		{"an empty repository has null for its tags", "", `{"tags":null}`, "no tag of"},
	} {
		t.Log(c.reason)
		f.answer("/tags/list", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", c.link)
			_, _ = io.WriteString(w, c.body)
		})
		_, err := f.repository.HighestTag(t.Context(), "*", "")
		wantError(t, err, c.want)
	}
}

func TestDigestFallsBackOnGET(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	for _, status := range []int{http.StatusOK, http.StatusMethodNotAllowed} {
		f.answer("HEAD ", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if digest, err := f.repository.Digest(t.Context(), "1.0.0"); err != nil || digest != f.digest {
			t.Errorf("after a bare %d the digest is %q, %v", status, digest, err)
		}
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	f.answer("/manifests/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	before := f.server.Count("/manifests/")
	for range 3 {
		_, err := f.repository.Digest(t.Context(), "1.0.0")
		if limited, ok := errors.AsType[*registry.RateLimitError](err); !ok || time.Until(limited.RetryAt).Round(time.Hour) != time.Hour {
			t.Fatalf("got %v, want a pause cut to an hour", err)
		}
	}
	if count := f.server.Count("/manifests/") - before; count != 1 {
		t.Errorf("the registry was asked %d times", count)
	}
}

func TestATokenIsKeptUntilItIsRefused(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	var issued, valid atomic.Int32
	valid.Store(1)
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, given, _ := r.BasicAuth(); r.URL.Path == "/token" && given == password {
			_, _ = fmt.Fprintf(w, `{"token":"bearer-%d"}`, issued.Add(1))
		} else if r.Header.Get("Authorization") != fmt.Sprint("Bearer bearer-", valid.Load()) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/v2/team/app/tags/list" {
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprintf(w, `{"errors":[{"message":"%s of %s"}]}`, r.Header.Get("Authorization"), password)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	for _, want := range []int32{1, 1, 2, 2} {
		valid.Store(want)
		if _, err := f.repository.Digest(t.Context(), "1.0.0"); err != nil || issued.Load() != want {
			t.Fatalf("%d tokens were issued, want %d; %v", issued.Load(), want, err)
		}
	}
	err := f.repository.Tags(t.Context(), func(string) {})
	if wantError(t, err, "Bearer *** of ***"); !errors.Is(err, registry.ErrAuthentication) {
		t.Errorf("%v is no ErrAuthentication", err)
	}
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	f := newFixture(t, testregistry.Options{Username: "ann", Password: password})
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization"); sent != "" {
			t.Errorf("another server was sent %q", sent)
		}
		_, _ = io.WriteString(w, "content")
	}))
	f.answer("/blobs/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, storage.URL+"?signature=presigned", http.StatusTemporaryRedirect)
	})
	if content, err := f.pull(t, 7); err != nil || content != "content" {
		t.Errorf("got %q, %v", content, err)
	}
	storage.Close()
	if _, err := f.pull(t, 7); err == nil || strings.Contains(err.Error(), "presigned") {
		t.Errorf("got %v, want an error without the signed URL", err)
	}
}

func TestARedirectCannotDropTLS(t *testing.T) {
	f := newFixture(t, testregistry.Options{TLS: true})
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went over plain HTTP") }))
	defer plain.Close()
	f.answer("/blobs/", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, plain.URL, http.StatusFound) })
	_, err := f.pull(t, 7)
	wantError(t, err, "plain HTTP is refused")
}

func TestContentIsCheckedAgainstItsDigest(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	_, err := f.pull(t, 6)
	wantError(t, err, "passes the limit of 6")
	for _, c := range []struct{ reason, path, body, want string }{
		{"other bytes of the same length", "/blobs/", "CONTENT", "size and digest"},
		{"a blob that goes on", "/blobs/", "content and more", "size and digest"},
		{"another manifest", "/manifests/", "{}", "sent a manifest with the digest"},
		{"a manifest that goes on", "/manifests/", strings.Repeat(" ", 5<<20), "larger than"},
	} {
		t.Log(c.reason)
		f.answer(c.path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.body) })
		_, err := f.pull(t, 1<<20)
		wantError(t, err, c.want)
	}
}

func TestAnIndexStandsForOneOfItsManifests(t *testing.T) {
	f := newFixture(t, testregistry.Options{})
	var index v1.ImageIndex = empty.Index
	tag, err := name.NewTag(f.server.Host + "/team/app:index")
	check(t, err)
	for _, c := range []struct {
		reason, architecture string
		chosen               bool
	}{
		{"the only one is taken", "arm64", true},
		{"of several, none is guessed", "riscv64", false},
		{"but linux/amd64 is the default", "amd64", true},
	} {
		image, err := random.Image(10, 1)
		check(t, err)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: c.architecture}}})
		check(t, remote.WriteIndex(tag, index, f.server.ClientOptions(t.Context())...))
		digest, err := f.repository.Digest(t.Context(), "index")
		check(t, err)
		want, err := image.Manifest()
		check(t, err)
		if got, err := f.repository.Manifest(t.Context(), digest); (err == nil) != c.chosen || c.chosen && got.Layers[0].Digest != want.Layers[0].Digest {
			t.Errorf("%s: got %v, %v", c.reason, got, err)
		}
	}
}

func TestADockerConfigEntryIsForItsHostOnly(t *testing.T) {
	for _, c := range []struct {
		reason, address string
		keys            []string
		want            string
	}{
		{"Docker Hub has an old spelling", "docker.io/team/app", []string{"https://index.docker.io/v1/"}, "https://index.docker.io/v1/"},
		{"the longest path wins", "r.test/team/app", []string{"r.test", "r.test/team", "r.test/team/other"}, "r.test/team"},
		{"a path matches by whole parts", "r.test/teammate/app", []string{"r.test/team"}, ""},
		{"another port is another server", "r.test:5000/app", []string{"r.test", "r.*"}, ""},
		{"a name that only starts or ends alike is another host", "r.test.evil.test/app", []string{"r.test", "evil.test"}, ""},
		{"a wildcard stands for one label", "a.r.test/app", []string{"*.r.test"}, "*.r.test"},
		{"and not for two", "a.b.r.test/app", []string{"*.r.test"}, ""},
		{"an exact host beats a wildcard", "a.r.test/app", []string{"*.r.test", "a.r.test"}, "a.r.test"},
	} {
		var entries []string
		for _, key := range c.keys {
			entries = append(entries, fmt.Sprintf(`%q:{"auth":%q}`, key, base64.StdEncoding.EncodeToString([]byte("user:"+key))))
		}
		repository, err := registry.ParseAddress(c.address)
		check(t, err)
		login, err := registry.LoginFrom(map[string][]byte{".dockerconfigjson": []byte(`{"auths":{` + strings.Join(entries, ",") + `}}`)}, repository)
		check(t, err)
		got := &authn.AuthConfig{}
		if login != nil {
			got, err = login.Authorization()
			check(t, err)
		}
		if got.Password != c.want {
			t.Errorf("%s: the entry %q was taken, want %q", c.reason, got.Password, c.want)
		}
	}
}
