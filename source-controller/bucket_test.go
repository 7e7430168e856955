package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testregistry"
)

const s3Access, s3Secret = "s3-access-key", "s3-secret-key"

// s3Server is rclone's S3 server over a folder, with the bucket "apps". Its front cuts listings into pages of three.
type s3Server struct {
	t        *testing.T
	folder   string
	endpoint string
	backend  http.Handler

	mu          sync.Mutex
	listings    int
	downloads   []string
	interceptor testregistry.Interceptor
}

func newS3Server(t *testing.T, content files, args ...string) *s3Server {
	t.Helper()
	s := &s3Server{t: t, folder: filepath.Join(t.TempDir(), "apps")}
	check(t, os.Mkdir(s.folder, 0o700))
	s.put(content)
	var address string
	check(t, localcluster.RetryOnTakenPort(func() error {
		ports, err := localcluster.FreePorts(1)
		check(t, err)
		address = fmt.Sprint("127.0.0.1:", ports[0])
		cmd := exec.Command("rclone", append([]string{"serve", "s3", filepath.Dir(s.folder), "--addr", address, "--dir-cache-time=0s", "--config="}, args...)...)
		rclone, err := localcluster.StartProcess(cmd, filepath.Join(t.TempDir(), "log"))
		check(t, err)
		t.Cleanup(rclone.Kill)
		return rclone.WaitUntil(t.Context(), func(context.Context) error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}))
	s.backend = &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", address
		// A signature covers the query.
		if r.In.Header.Get("Authorization") == "" && r.In.URL.Query().Has("list-type") {
			r.Out.URL.RawQuery += "&max-keys=3"
		}
	}}
	front := httptest.NewServer(s)
	t.Cleanup(front.Close)
	s.endpoint = front.Listener.Addr().String()
	return s
}

func (s *s3Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	if key := strings.TrimPrefix(r.URL.Path, "/apps/"); r.URL.Query().Has("list-type") {
		s.listings++
	} else if r.Method == http.MethodGet && r.URL.RawQuery == "" {
		s.downloads = append(s.downloads, key)
	}
	interceptor := s.interceptor
	s.mu.Unlock()
	if interceptor == nil {
		s.backend.ServeHTTP(w, r)
		return
	}
	interceptor(w, r, s.backend)
}

// answer has the front reply to the requests whose path and query hold the text.
func (s *s3Server) answer(text string, reply http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interceptor = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if reply != nil && strings.Contains(r.URL.RequestURI(), text) {
			next = reply
		}
		next.ServeHTTP(w, r)
	}
}

func (s *s3Server) put(content files) {
	s.t.Helper()
	for key, text := range content {
		name := filepath.Join(s.folder, key)
		check(s.t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(s.t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func (s *s3Server) listed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listings
}

// wantDownloads compares the keys that were downloaded since its last call.
func (s *s3Server) wantDownloads(keys ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(keys, s.downloads, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		s.t.Errorf("downloads (-want +got):\n%s", diff)
	}
	s.downloads = nil
}

func (s *s3Server) spec() sourcev1.BucketSpec {
	return sourcev1.BucketSpec{Endpoint: s.endpoint, BucketName: "apps", Insecure: true}
}

func (n tenant) pollBucket(name string, wanted sourcev1.BucketSpec) *polled {
	n.t.Helper()
	wanted.Interval.Duration = time.Hour
	return n.poll(name, &sourcev1.Bucket{Spec: wanted}, func() core.Object { return &sourcev1.Bucket{} })
}

func TestBucketDownloadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	content := files{"a": "1", "b": "2", "c/d": "3", "c/e": "", "f g+ü": "5"}
	server := newS3Server(t, content)
	source := newTenant(t).pollBucket("app", server.spec()).ready().serves(content)
	server.wantDownloads("a", "b", "c/d", "c/e", "f g+ü")
	first := *source.artifact()

	source.patch(`{"spec":{"interval":"100ms"}}`).ready().staysQuiet(func() int { return server.listed() / 2 })
	source.patch(`{"spec":{"interval":"1h"}}`).ready()
	server.wantDownloads()

	server.put(files{"b": "x", "new": "6"})
	check(t, os.Remove(filepath.Join(server.folder, "a")))
	source.reconcile().serves(files{"b": "x", "c/d": "3", "c/e": "", "f g+ü": "5", "new": "6"})
	server.wantDownloads("b", "new")

	t.Log("the same objects give the same revision and digest, however they were come by")
	server.put(content)
	check(t, os.Remove(filepath.Join(server.folder, "new")))
	if got := source.reconcile().readyAt(first.Revision).artifact().Digest; got != first.Digest {
		t.Errorf("the digest is %s, and was %s", got, first.Digest)
	}
}

func TestBucketNeverDownloadsWhatIsIgnored(t *testing.T) {
	t.Parallel()
	rules := files{".sourceignore": "*.log", "app/.sourceignore": "private"}
	server := newS3Server(t, files{"app/a": "1", "app/b.txt": "2", "app/private": "3", "app/huge.log": strings.Repeat("x", 3<<20), "other/c": "4"})
	server.put(rules)
	wanted := server.spec()
	wanted.Prefix, wanted.Ignore = "app/", new("*.txt\n.sourceignore")
	source := newTenant(t).pollBucket("app", wanted).ready().serves(files{"app/a": "1"})
	server.wantDownloads(".sourceignore", "app/.sourceignore", "app/a")
	revision := source.artifact().Revision
	server.put(files{"app/huge.log": "changed"})
	source.reconcile().readyAt(revision)
	server.put(files{"app/.sourceignore": ""})
	source.reconcile().serves(files{"app/a": "1", "app/private": "3"})
	source.patch(`{"spec":{"ignore":".sourceignore"}}`).serves(files{"app/a": "1", "app/b.txt": "2", "app/private": "3"})
}

func s3Reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func s3Page(keys ...string) string {
	page := "<ListBucketResult><IsTruncated>false</IsTruncated>"
	for _, key := range keys {
		page += "<Contents><Key>" + key + "</Key><ETag>1</ETag><Size>1</Size></Contents>"
	}
	return page + "</ListBucketResult>"
}

func TestBucketFailuresNeverYieldASmallerArtifact(t *testing.T) {
	t.Parallel()
	content := files{"a": "1", "b": "2", "c": "3", "d": "4", "e": "5"}
	server := newS3Server(t, content)
	source := newTenant(t).pollBucket("app", server.spec()).ready()
	const secondPage, failed = "continuation-token", "BucketOperationFailed"
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	moved := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"other"`)
		s3Reply(http.StatusOK, "new")(w, r)
	}
	// Until the first case, no poll may take in the change.
	server.answer("", s3Reply(http.StatusNotFound, ""))
	server.put(files{"e": "new"})
	for _, c := range []struct {
		why, request  string
		reply         http.HandlerFunc
		reason, cause string
	}{
		{"a page fails", secondPage, s3Reply(http.StatusInternalServerError, ""), failed, "answered 500"},
		{"a page is cut", secondPage, s3Reply(http.StatusOK, s3Page("d", "e")[:120]), failed, "unexpected EOF"},
		{"a page is an error with status 200", secondPage, s3Reply(http.StatusOK, "<Error><Code>InternalError</Code></Error>"), failed, "not a listing"},
		{"a page has no successor", secondPage, s3Reply(http.StatusOK, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"), failed, "continuation token"},
		{"a proxy shows a web page", "list-type", s3Reply(http.StatusOK, "<html><body>Log in</body></html>"), failed, "not a listing"},
		{"a key may not climb", secondPage, s3Reply(http.StatusOK, s3Page("x/../../y")), failed, `has a ".." part`},
		{"two keys name one file", secondPage, s3Reply(http.StatusOK, s3Page("z", "/z")), failed, "name the same file"},
		{"a key lies below a file", secondPage, s3Reply(http.StatusOK, s3Page("z", "z/b")), meta.ArtifactFailedReason, "both a file and a folder"},
		{"an object is gone", "/apps/e", s3Reply(http.StatusNotFound, ""), failed, `downloading "e": the server answered 404`},
		{"an object is short", "/apps/e", s3Reply(http.StatusOK, "n"), failed, "does not have the size"},
		{"an object is newer than the listing", "/apps/e", moved, failed, "changed since it was listed"},
		{"a page never comes", secondPage, hang, failed, "timed out"},
	} {
		t.Log(c.why)
		server.answer(c.request, c.reply)
		if c.cause == "timed out" {
			source.patch(`{"spec":{"timeout":"1s"}}`)
		}
		source.reconcile().fails(c.reason, c.cause).serves(content)
	}
	server.put(files{"big": strings.Repeat("x", 1<<20)})
	server.answer("", nil)
	source.patch(`{"spec":{"timeout":"1m"}}`).fails(meta.ArtifactFailedReason, "--max-artifact-bytes").serves(content)
	source.patch(`{"spec":{"bucketName":"absent"}}`).fails(failed, "NoSuchBucket").serves(content)
	source.patch(`{"spec":{"endpoint":"http://%s"}}`, server.endpoint).fails("InvalidSpec", "without scheme").serves(content)
}

func TestBucketLogsInOverTLS(t *testing.T) {
	t.Parallel()
	server, team := newS3Server(t, files{"a": "1"}, "--auth-key", s3Access+","+s3Secret), newTenant(t)
	wanted := server.spec()
	wanted.Insecure = false
	team.pollBucket("plain", wanted).fails("BucketOperationFailed", "insecure: true")

	front := httptest.NewUnstartedServer(server)
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	wanted.Endpoint = front.Listener.Addr().String()
	wanted.SecretRef = team.secret("login", files{"accesskey": s3Access})
	source := team.pollBucket("app", wanted).fails("AuthenticationFailed", "needs the entries accesskey and secretkey")
	team.secret("login", files{"accesskey": s3Access, "secretkey": "s3-wrong-key"})
	source.fails("BucketOperationFailed", "unknown authority")
	team.secret("ca", files{"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))})
	source.patch(`{"spec":{"certSecretRef":{"name":"ca"}}}`).fails("AuthenticationFailed", "403")
	team.secret("login", files{"accesskey": s3Access, "secretkey": s3Secret + "\n"})
	source.ready().serves(files{"a": "1"})

	server.answer("", s3Reply(http.StatusForbidden, "<Error><Code>Nope</Code><Message>"+s3Access+" and "+s3Secret+"</Message></Error>"))
	source.reconcile().fails("AuthenticationFailed", "Nope: *** and ***").hides(s3Access, s3Secret, "s3-wrong-key")
}

func TestBucketSuspensionHoldsTheArtifactEvenIfItIsLost(t *testing.T) {
	t.Parallel()
	server := newS3Server(t, files{"a": "1"})
	source := newTenant(t).pollBucket("app", server.spec()).ready().annotate(core.SuspendAnnotation, "freeze").is(core.SuspendedCondition)
	check(t, os.Remove(filepath.Join(storagePath, source.artifact().Path)))
	source.serves(files{"a": "1"})
	server.put(files{"a": "2"})
	source.annotate(core.SuspendAnnotation, "false").serves(files{"a": "2"})
}

func TestBucketRestartDownloadsNothingAgain(t *testing.T) {
	server := newS3Server(t, files{"a": "1", "b": "2"})
	source := newTenant(t).pollBucket("app", server.spec()).ready()
	server.wantDownloads("a", "b")
	restartController(t, func() {})
	source.reconcile().ready()
	server.put(files{"b": "3"})
	source.reconcile().serves(files{"a": "1", "b": "3"})
	server.wantDownloads("b")
}
