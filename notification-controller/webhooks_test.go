package main

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha512"
	"fmt"
	"hash"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/testing/testenv"
)

const theRepo = "resources: [{kind: GitRepository, name: repo}]"

func TestEachSenderIsVerifiedAsItSigns(t *testing.T) {
	t.Parallel()
	const body = `{"ref":"refs/heads/main","push_data":{"tag":"1.2.3"},"type":"PUSH_ARTIFACT","docker_url":"quay.example/acme/web"}`
	signed := func(name string, algorithm func() hash.Hash) string {
		mac := hmac.New(algorithm, []byte(token))
		mac.Write([]byte(body))
		return fmt.Sprintf("%s=%x", name, mac.Sum(nil))
	}
	m := newTeam(t)
	m.idleSource("repo")
	urls := map[string]string{}
	for kind, events := range map[string]string{"github": "push", "gitlab": "Push Hook", "bitbucket": "'repo:refs_changed'", "generic": "", "generic-hmac": "", "dockerhub": "", "harbor": "", "quay": "", "nexus": ""} {
		urls[kind] = receiverURL + m.receiver(kind, fmt.Sprintf("type: %s, events: [%s], %s", kind, events, theRepo))
	}
	for _, c := range []struct {
		reason, kind string
		headers      []string
		code         int
		triggers     bool
	}{
		{"GitHub and Gitea sign with SHA-256", "github", []string{"X-GitHub-Event", "push", "X-Hub-Signature-256", signature(body)}, 200, true},
		{"old GitHub servers sign with SHA-1 only", "github", []string{"X-GitHub-Event", "push", "X-Hub-Signature", signed("sha1", sha1.New)}, 200, true},
		{"a good SHA-1 does not excuse a bad SHA-256", "github", []string{"X-GitHub-Event", "push", "X-Hub-Signature", signed("sha1", sha1.New), "X-Hub-Signature-256", signature("other")}, 401, false},
		{"no signature is a wrong one", "github", []string{"X-GitHub-Event", "push"}, 401, false},
		{"an empty digest matches nothing", "github", []string{"X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256="}, 401, false},
		{"an event that is not listed is no error for the sender", "github", []string{"X-GitHub-Event", "ping", "X-Hub-Signature-256", signature(body)}, 200, false},
		{"GitLab sends the token itself", "gitlab", []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", token}, 200, true},
		{"a prefix of the token is not the token", "gitlab", []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", token[:8]}, 401, false},
		{"GitLab's events are filtered", "gitlab", []string{"X-Gitlab-Event", "Note Hook", "X-Gitlab-Token", token}, 200, false},
		{"Bitbucket puts SHA-256 in the older header", "bitbucket", []string{"X-Event-Key", "repo:refs_changed", "X-Hub-Signature", signature(body)}, 200, true},
		{"the signature covers the body", "bitbucket", []string{"X-Event-Key", "repo:refs_changed", "X-Hub-Signature", signature(body + " ")}, 401, false},
		{"the sender picks the hash", "generic-hmac", []string{"X-Signature", signed("sha512", sha512.New)}, 200, true},
		{"an unknown hash is refused", "generic-hmac", []string{"X-Signature", "md5=00"}, 401, false},
		{"Harbor sends the token as it was entered", "harbor", []string{"Authorization", token}, 200, true},
		{"Harbor needs the header", "harbor", nil, 401, false},
		{"Nexus sends bare SHA-1 digits", "nexus", []string{"X-Nexus-Webhook-Signature", signed("", sha1.New)[1:]}, 200, true},
		{"other digits are refused", "nexus", []string{"X-Nexus-Webhook-Signature", strings.Repeat("0", 40)}, 401, false},
		{"Nexus needs the header", "nexus", nil, 401, false},
		{"Quay cannot sign", "quay", nil, 200, true},
		{"Docker Hub cannot sign", "dockerhub", nil, 200, true},
		{"the path is all that generic needs", "generic", nil, 200, true},
	} {
		before := m.requestOn("GitRepository/repo")
		code := post(t, urls[c.kind], body, c.headers...)
		if triggered := m.requestOn("GitRepository/repo") != before; code != c.code || triggered != c.triggers {
			t.Errorf("%s: answered %d and triggered: %t", c.reason, code, triggered)
		}
	}
	awaitCode(t, 400, urls["dockerhub"])
	awaitCode(t, 400, urls["quay"])
	awaitCode(t, 404, receiverURL+"/hook/"+strings.Repeat("0", 64))
	for _, secret := range []string{token, "/hook/"} {
		if strings.Contains(process.Logs(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

func TestABadRequestIsTurnedAwayAtOnce(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.idleSource("repo")
	path := m.receiver("hook", "type: generic, "+theRepo)
	for _, c := range []struct {
		reason, method, rest string
		code                 int
	}{
		{"an announced size is refused before any of it is sent", "POST", "Content-Length: 4000000\r\n\r\n", 413},
		{"a stream is refused when it passes the limit", "POST", "Transfer-Encoding: chunked\r\n\r\n300001\r\n" + strings.Repeat("x", 3<<20+1) + "\r\n0\r\n\r\n", 413},
		{"a link preview must not set anything off", "GET", "\r\n", 405},
	} {
		connection, err := net.Dial("tcp", strings.TrimPrefix(receiverURL, "http://"))
		check(t, err)
		_, err = fmt.Fprintf(connection, "%s %s HTTP/1.1\r\nHost: hooks\r\n%s", c.method, path, c.rest)
		check(t, err)
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		check(t, err)
		check(t, response.Body.Close())
		check(t, connection.Close())
		if response.StatusCode != c.code || m.requestOn("GitRepository/repo") != "" {
			t.Errorf("%s: answered %d, and asked for %q", c.reason, response.StatusCode, m.requestOn("GitRepository/repo"))
		}
	}
}

func TestABurstIsCoalescedAndEachWebhookIsFollowedByAWrite(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.idleSource("repo")
	url := receiverURL + m.receiver("hook", "type: generic, "+theRepo)
	const burst = 100
	var senders sync.WaitGroup
	for range burst {
		senders.Go(func() {
			sent := time.Now()
			code := post(t, url, "{}")
			if asked, err := time.Parse(time.RFC3339Nano, m.requestOn("GitRepository/repo")); code != 200 || err != nil || asked.Before(sent) {
				t.Errorf("a webhook of %s got %d, and the last request is of %s", sent, code, asked)
			}
		})
	}
	senders.Wait()
	writes := env.Requests(func(r testenv.Request) bool {
		return r.User == controllerUser && r.Namespace == m.Namespace && r.Resource == "gitrepositories" && r.IsWrite()
	})
	if t.Logf("%d webhooks made %d writes", burst, len(writes)); len(writes) > burst/2 {
		t.Error("the burst was not coalesced")
	}
}

func TestAWebhookIsKeptWhileTheAPIServerRefusesTheWrite(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.idleSource("repo")
	url := receiverURL + m.receiver("hook", "type: generic, "+theRepo)
	const head = "apiVersion: admissionregistration.k8s.io/v1, metadata: {name: '@NS@'}"
	m.Apply("{" + head + `, kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "object.metadata.namespace != '@NS@'"}],
  matchConstraints: {resourceRules: [{apiGroups: [source.fairlead.dev], apiVersions: [v1], operations: [UPDATE], resources: [gitrepositories]}]}}}`)
	m.Apply("{" + head + ", kind: ValidatingAdmissionPolicyBinding, spec: {policyName: '@NS@', validationActions: [Deny]}}")
	awaitCode(t, 503, url)
	before := m.requestOn("GitRepository/repo")
	m.Kubectl("delete", "validatingadmissionpolicybinding", m.Namespace)
	testenv.Eventually(t, func() error {
		if m.requestOn("GitRepository/repo") == before {
			return fmt.Errorf("the request is still %q", before)
		}
		return nil
	})
}

func TestAReceiverFollowsItsTokenLabelsAndSuspension(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.idleSource("chosen")
	m.idleSource("other")
	m.Patch("GitRepository/chosen", "test", "metadata: {labels: {hook: 'yes'}}")
	url := receiverURL + m.receiver("hook", `type: generic, events: [push],
  resources: [{kind: ImageRepository, name: absent}, {kind: GitRepository, name: '*', matchLabels: {hook: 'yes'}}]`)
	testenv.Await(m.Space, "hook", ready[*notificationv1.Receiver]("not found: ImageRepository/", "spec.events has no effect"))
	awaitCode(t, 200, url)
	if m.requestOn("GitRepository/chosen") == "" || m.requestOn("GitRepository/other") != "" {
		t.Error("the labels did not choose, or a kind that is not installed got in the way")
	}

	m.Annotate("Receiver/hook", core.SuspendAnnotation, "freeze")
	awaitCode(t, 503, url)
	m.Annotate("Receiver/hook", core.SuspendAnnotation, testenv.Removed)
	awaitCode(t, 200, url)

	m.secret("token", "token: ''")
	testenv.Await(m.Space, "hook", notReady[*notificationv1.Receiver]("TokenNotFound", "empty"))
	m.WantField("Receiver/hook", "status.webhookPath", "<nil>")
	m.secret("token", "token: another")
	awaitCode(t, 200, receiverURL+testenv.Await(m.Space, "hook", ready[*notificationv1.Receiver]()).Status.WebhookPath)
	awaitCode(t, 404, url)
}

func TestAStandbyReplicaServesWebhooks(t *testing.T) {
	m := newTeam(t)
	m.idleSource("repo")
	path := m.receiver("hook", "type: generic, "+theRepo)
	m.Apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: notification-controller, namespace: fairlead-system},
  spec: {holderIdentity: another, leaseDurationSeconds: 3600}}`)
	standby, url, err := startController("--enable-leader-election")
	check(t, err)
	if code := post(t, url+path, "{}"); code != 200 || m.requestOn("GitRepository/repo") == "" {
		t.Errorf("the standby answered %d", code)
	}
	if strings.Contains(testenv.Metrics(t, standby), "fairlead_object_ready") {
		t.Error("the standby reconciles")
	}
	check(t, standby.Stop())
}
