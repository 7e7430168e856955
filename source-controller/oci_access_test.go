package main

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/testing/testregistry"
)

func TestOCICredentialsComeFromSecretsByWatch(t *testing.T) {
	t.Parallel()
	const password = "oci-right-password"
	registry, team := newOCIRegistry(t, testregistry.Options{Username: "ann", Password: password}), newTenant(t)
	revision := registry.push("latest", files{"a": "1"})
	wanted := registry.spec(nil)
	wanted.SecretRef = team.secret("login", files{"username": "ann", "password": "oci-wrong-password"})
	source := team.oci("app", wanted).fails("AuthenticationFailed", "401")
	team.secret("login", files{".dockerconfigjson": `{"auths":{"other.test":{"username":"ann","password":"` + password + `"}}}`})
	source.fails("AuthenticationFailed", "no pull secret has an entry for "+registry.Host)
	team.secret("login", files{".dockerconfigjson": `{"auths":` + password})
	source.fails("AuthenticationFailed", "Secret login: its .dockerconfigjson is not")
	team.secret("login", files{".dockerconfigjson": string(registry.DockerConfig())})
	source.readyAt(revision)

	t.Log("another namespace does not inherit the login")
	newTenant(t).oci("app", registry.spec(nil)).fails("AuthenticationFailed", "401")

	t.Log("a Ready object notices a changed Secret without a poll")
	team.secret("login", files{"username": "ann", "password": "oci-wrong-password"})
	source.fails("AuthenticationFailed", "401").serves(files{"a": "1"}).hides(password, "oci-wrong-password")
	team.secret("login", files{"username": "ann\n", "password": password + "\n"})
	source.readyAt(revision)
}

func TestOCICredentialsComeFromAServiceAccount(t *testing.T) {
	t.Parallel()
	registry, team := newOCIRegistry(t, testregistry.Options{Username: "ann", Password: "account-password"}), newTenant(t)
	revision := registry.push("latest", files{"a": "1"})
	wanted := registry.spec(nil)
	wanted.ServiceAccountName = "puller"
	source := team.oci("app", wanted).fails("AuthenticationFailed", "/puller not found")
	team.secret("hostless", files{"username": "ann", "password": "for-another-host"})
	team.secret("other", files{".dockerconfigjson": `{"auths":{"other.test":{"username":"ann","password":"for-another-host"}}}`})
	team.secret("right", files{".dockerconfigjson": string(registry.DockerConfig())})
	account := &corev1.ServiceAccount{
		ObjectMeta:       metav1.ObjectMeta{Namespace: team.namespace, Name: "puller"},
		ImagePullSecrets: []corev1.LocalObjectReference{{Name: "hostless"}, {Name: "other"}, {Name: "right"}},
	}
	check(t, env.Client.Create(t.Context(), account))
	source.readyAt(revision)
	account.ImagePullSecrets = account.ImagePullSecrets[:2]
	check(t, env.Client.Update(t.Context(), account))
	source.fails("AuthenticationFailed", "no pull secret has an entry")
}

func TestOCINeedsTLSUnlessInsecure(t *testing.T) {
	t.Parallel()
	plain, secure, team := newOCIRegistry(t, testregistry.Options{}), newOCIRegistry(t, testregistry.Options{TLS: true}), newTenant(t)
	wanted := plain.spec(nil)
	wanted.Insecure = false
	team.oci("plain", wanted).fails("OCIArtifactPullFailed", "insecure: true")
	if count := plain.Count(""); count > 0 {
		t.Errorf("%d requests went over plain HTTP", count)
	}

	revision := secure.push("latest", files{"a": "1"})
	wanted.URL = secure.spec(nil).URL
	source := team.oci("secure", wanted).fails("OCIArtifactPullFailed", "certificate signed by unknown authority")
	team.secret("ca", files{"ca.crt": "junk"})
	source.patch(`{"spec":{"certSecretRef":{"name":"ca"}}}`).fails("AuthenticationFailed", "ca.crt holds no PEM certificate")
	team.secret("ca", files{"ca.crt": string(secure.CA)})
	source.readyAt(revision)
	team.oci("neighbour", wanted).fails("OCIArtifactPullFailed", "certificate signed by unknown authority")
}

// tunnelTo is a proxy that leads every CONNECT that admit allows to one local address.
func tunnelTo(t *testing.T, address string, admit func(*http.Request) bool) string {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || !admit(r) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer func() { _ = far.Close() }()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = near.Close() }()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestOCIGoesThroughItsProxy(t *testing.T) {
	t.Parallel()
	registry, team := newOCIRegistry(t, testregistry.Options{TLS: true}), newTenant(t)
	revision := registry.push("latest", files{"a": "1"})
	var tunnels atomic.Int32
	proxy := tunnelTo(t, registry.Host, func(r *http.Request) bool {
		if !strings.HasSuffix(r.Header.Get("Proxy-Authorization"), base64.StdEncoding.EncodeToString([]byte("bob:oci-proxy-right"))) {
			return false
		}
		return tunnels.Add(1) > 0
	})
	source := team.oci("app", ociSpec{
		URL: registry.spec(nil).URL, CertSecretRef: team.secret("ca", files{"ca.crt": string(registry.CA)}),
		ProxySecretRef: team.secret("proxy", files{"address": proxy, "username": "bob", "password": "oci-proxy-wrong"}),
	}).fails("OCIArtifactPullFailed", "Proxy Authentication Required")
	source.hides("oci-proxy-wrong")
	team.secret("proxy", files{"address": proxy, "username": "bob", "password": "oci-proxy-right"})
	source.readyAt(revision).reconcile().reconcile()
	if got := tunnels.Load(); got != 1 {
		t.Errorf("a pull and two polls took %d connections, want 1", got)
	}
}
