package main

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testregistry"
)

const (
	ecrName    = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	acrName    = "team.azurecr.io"
	googleName = "europe-docker.pkg.dev"
	s3Name     = "apps.s3.dualstack.eu-west-1.amazonaws.com"
)

// cloudStandIn answers for the token services, registries and S3 of three clouds.
// The controller's proxy leads every host name to it, so no request leaves this machine.
type cloudStandIn struct {
	registry ociRegistry
	s3       *s3Server

	mu    sync.Mutex
	calls map[string]int
}

func (c *cloudStandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.calls[r.Host+r.URL.Path]++
	c.mu.Unlock()
	reply := func(accepted bool, format string, args ...any) {
		if !accepted {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, r.Form.Encode())
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, format, args...)
	}
	signedFor := func(service string) bool {
		authorization := r.Header.Get("Authorization")
		return strings.Contains(authorization, "Credential=ROLEKEY/") && strings.Contains(authorization, "/eu-west-1/"+service+"/aws4_request") &&
			r.Header.Get("X-Amz-Security-Token") == "aws-session"
	}
	later := time.Now().Add(time.Hour)
	logins := map[string]string{
		ecrName: "AWS:ecr-token", googleName: "oauth2accesstoken:google-token", "gcr.io": "oauth2accesstoken:google-token",
		acrName: "00000000-0000-0000-0000-000000000000:acr-token",
	}
	switch username, password, _ := r.BasicAuth(); {
	case r.Host == "sts.eu-west-1.amazonaws.com":
		reply(r.FormValue("WebIdentityToken") == "pod-token", `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>aws-secret</SecretAccessKey><SessionToken>aws-session</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, later.UTC().Format(time.RFC3339))
	case r.Host == "api.ecr.eu-west-1.amazonaws.com":
		reply(signedFor("ecr") && strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetAuthorizationToken"),
			`{"authorizationData":[{"authorizationToken":%q,"expiresAt":%d.5}]}`, base64.StdEncoding.EncodeToString([]byte(logins[ecrName])), later.Unix())
	case r.Host == s3Name && signedFor("s3"):
		r.URL.Path, r.Host = "/apps"+r.URL.Path, c.s3.endpoint
		c.s3.ServeHTTP(w, r)
	case r.Host == "oauth2.googleapis.com":
		reply(r.FormValue("refresh_token") == "pod-token", `{"access_token":"google-token","expires_in":3600}`)
	case r.Host == "login.microsoftonline.com" && r.Method == http.MethodGet:
		const tenant = "https://login.microsoftonline.com/tenant"
		reply(true, `{"tenant_discovery_endpoint":"%[1]s/v2.0/.well-known/openid-configuration","issuer":"%[1]s/v2.0",
			"authorization_endpoint":"%[1]s/oauth2/v2.0/authorize","token_endpoint":"%[1]s/oauth2/v2.0/token"}`, tenant)
	case r.Host == "login.microsoftonline.com":
		reply(r.FormValue("client_assertion") == "pod-token" && strings.Contains(r.FormValue("scope"), "containerregistry.azure.net"),
			`{"access_token":"entra-token","expires_in":3600}`)
	case r.URL.Path == "/oauth2/exchange":
		reply(r.FormValue("access_token") == "entra-token" && r.FormValue("service") == acrName, `{"refresh_token":"acr-token"}`)
	case username+":"+password == logins[r.Host]:
		c.registry.ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", `Basic realm="cloud"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (c *cloudStandIn) count(prefix string) (total int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for call, count := range c.calls {
		if strings.HasPrefix(call, prefix) {
			total += count
		}
	}
	return total
}

// runInCloud gives the controller a pod's identity in each cloud until the test ends. Only on
// Linux can SSL_CERT_FILE make it trust the stand-in.
func runInCloud(t *testing.T) *cloudStandIn {
	t.Helper()
	cloud := &cloudStandIn{registry: newOCIRegistry(t, testregistry.Options{}), s3: newS3Server(t, files{"a": "s3"}), calls: map[string]int{}}
	certificate, ca, err := testregistry.SelfSigned(ecrName, googleName, s3Name, "*.azurecr.io", "gcr.io",
		"sts.eu-west-1.amazonaws.com", "api.ecr.eu-west-1.amazonaws.com", "oauth2.googleapis.com", "login.microsoftonline.com")
	check(t, err)
	server := httptest.NewUnstartedServer(cloud)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := tunnelTo(t, server.Listener.Addr().String(), func(*http.Request) bool { return true })
	file := func(content string) string {
		name := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(name, []byte(content), 0o600))
		return name
	}
	kubeconfig, err := env.Kubeconfig(controllerUser)
	check(t, err)
	process.Kill()
	t.Cleanup(func() { restartController(t, func() {}) })
	started, err := env.StartControllerWithEnv(kubeconfig, []string{
		"PATH=", "HOME=", "HTTPS_PROXY=" + proxy, "HTTP_PROXY=" + proxy, "NO_PROXY=127.0.0.1", "no_proxy=", "SSL_CERT_FILE=" + file(string(ca)),
		"AWS_ROLE_ARN=arn:aws:iam::123456789012:role/fairlead", "AWS_WEB_IDENTITY_TOKEN_FILE=" + file("pod-token"),
		"AWS_REGION=", "AWS_DEFAULT_REGION=", "AWS_PROFILE=", "AWS_ACCESS_KEY_ID=", "AWS_CA_BUNDLE=",
		"AZURE_TOKEN_CREDENTIALS=WorkloadIdentityCredential", "AZURE_AUTHORITY_HOST=",
		"AZURE_TENANT_ID=tenant", "AZURE_CLIENT_ID=client", "AZURE_FEDERATED_TOKEN_FILE=" + file("pod-token"),
		"GOOGLE_APPLICATION_CREDENTIALS=" + file(`{"type":"authorized_user","client_id":"c","client_secret":"s","refresh_token":"pod-token"}`),
	}, "--allow-cloud-identity", "--storage-path="+storagePath, "--storage-addr=127.0.0.1:0", "--log-level=debug")
	check(t, err)
	process = started
	return cloud
}

func TestCloudIdentityLogsInToItsOwnCloudOnly(t *testing.T) {
	cloud, team := runInCloud(t), newTenant(t)
	revision := cloud.registry.push("latest", files{"a": "1"})
	in := func(provider core.CloudProvider, host string) ociSpec {
		return ociSpec{URL: "oci://" + host + "/team/app", Provider: provider}
	}
	for _, team := range []tenant{team, newTenant(t)} {
		team.oci("ecr", in(core.ProviderAWS, ecrName)).readyAt(revision).reconcile()
		team.oci("acr", in(core.ProviderAzure, acrName)).readyAt(revision).reconcile()
		team.oci("gar", in(core.ProviderGCP, googleName)).readyAt(revision).reconcile()
		team.oci("gcr", in(core.ProviderGCP, "gcr.io")).readyAt(revision)
	}
	s3 := sourcev1.BucketSpec{Endpoint: "s3.eu-west-1.amazonaws.com", BucketName: "apps", Region: "eu-west-1", Provider: core.ProviderAWS}
	bucket := team.pollBucket("s3", s3).ready().serves(files{"a": "s3"})
	for _, service := range []string{"sts.", "api.ecr.", acrName + "/oauth2/exchange", "oauth2.googleapis.com"} {
		if count := cloud.count(service); count != 1 {
			t.Errorf("%s was asked for %d tokens, want 1", service, count)
		}
	}

	t.Log("without provider, a cached token is not used")
	team.oci("generic", in(core.ProviderGeneric, ecrName)).fails("AuthenticationFailed", "401")

	t.Log("a token goes to no other host, and over no connection that the spec could open up")
	team.oci("elsewhere", in(core.ProviderAWS, cloud.registry.Host)).fails("InvalidSpec", "is not a registry of the provider aws")
	team.oci("other-cloud", in(core.ProviderGCP, acrName)).fails("InvalidSpec", "is not a registry of the provider gcp")
	opened := team.oci("opened", in(core.ProviderAWS, ecrName))
	opened.patch(`{"spec":{"insecure":true}}`).fails("InvalidSpec", "insecure or certSecretRef")
	opened.patch(`{"spec":{"insecure":false,"certSecretRef":{"name":"ca"}}}`).fails("InvalidSpec", "insecure or certSecretRef")
	bucket.patch(`{"spec":{"region":"x.test/"}}`).fails("AuthenticationFailed", "is not a region")
	bucket.patch(`{"spec":{"endpoint":%q}}`, cloud.s3.endpoint).fails("AuthenticationFailed", "is not an endpoint of Amazon S3")
	bucket.patch(`{"spec":{"insecure":true}}`).fails("InvalidSpec", "insecure or certSecretRef")

	t.Log("a refusal that repeats the request is not quoted")
	team.oci("refused", in(core.ProviderAzure, "second.azurecr.io")).fails("AuthenticationFailed", "refused to issue a token: 400").
		hides("pod-token", "entra-token", "acr-token", "ecr-token", "google-token", "aws-secret", "aws-session")
}

func TestCloudIdentityIsOffByDefault(t *testing.T) {
	t.Parallel()
	registry, team := newOCIRegistry(t, testregistry.Options{}), newTenant(t)
	team.oci("app", ociSpec{URL: registry.spec(nil).URL, Provider: core.ProviderAWS}).fails("AuthenticationFailed", "--allow-cloud-identity")
	team.pollBucket("app", sourcev1.BucketSpec{Endpoint: registry.Host, BucketName: "apps", Provider: core.ProviderAWS}).
		fails("AuthenticationFailed", "--allow-cloud-identity")
}
