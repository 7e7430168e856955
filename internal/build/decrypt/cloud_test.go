package decrypt

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getsops/sops/v3/keyservice"
	"google.golang.org/grpc"
)

const (
	vaultAddress = "https://vault.invalid:8200"
	standbyVault = "https://standby.invalid"
	awsKey       = "arn:aws:kms:eu-west-1:111122223333:key/1234"
	awsRole      = "arn:aws:iam::111122223333:role/reader"
	gcpKey       = "projects/p/locations/global/keyRings/r/cryptoKeys/k"
	azureKeyURL  = "https://team.vault.azure.net/keys/sops/0123abcd"
	// goodSecret is the only credential that the cloud accepts.
	goodSecret  = "good-" + password
	accessToken = "token-" + password
)

// cloudServer plays all four key services on one local port. As a RoundTripper
// it takes every request there, whatever host it names.
type cloudServer struct {
	keyservice.UnimplementedKeyServiceServer
	server      *httptest.Server
	grpcAddress string

	mu       sync.Mutex
	dataKeys map[string][]byte
	hosts    []string
}

func newCloud(t *testing.T) *cloudServer {
	t.Helper()
	c := &cloudServer{dataKeys: map[string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST vault.invalid/v1/team/transit/decrypt/app", c.vaultDecrypt)
	mux.HandleFunc("standby.invalid/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, vaultAddress+r.URL.Path, http.StatusTemporaryRedirect)
	})
	mux.HandleFunc("POST kms.eu-west-1.amazonaws.com/", c.awsDecrypt)
	mux.HandleFunc("POST sts.eu-west-1.amazonaws.com/", awsAssumeRole)
	mux.HandleFunc("POST oauth2.googleapis.com/token", issueToken)
	mux.HandleFunc("POST cloudkms.googleapis.com/v1/"+gcpKey+":decrypt", c.gcpDecrypt)
	mux.HandleFunc("login.microsoftonline.com/", azureDiscovery)
	mux.HandleFunc("POST login.microsoftonline.com/tenant/oauth2/v2.0/token", issueToken)
	mux.HandleFunc("identity.invalid/", issueManagedToken)
	mux.HandleFunc("POST team.vault.azure.net/keys/sops/0123abcd/decrypt", c.azureDecrypt)
	c.server = httptest.NewTLSServer(mux)
	t.Cleanup(c.server.Close)

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	wrapper := grpc.NewServer()
	keyservice.RegisterKeyServiceServer(wrapper, c)
	go func() { _ = wrapper.Serve(listener) }()
	t.Cleanup(wrapper.Stop)
	c.grpcAddress = listener.Addr().String()
	return c
}

func (c *cloudServer) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	c.hosts = append(c.hosts, r.URL.Hostname())
	c.mu.Unlock()
	local := r.Clone(r.Context())
	local.Host, local.URL.Scheme, local.URL.Host = r.URL.Host, "https", c.server.Listener.Addr().String()
	response, err := c.server.Client().Transport.RoundTrip(local)
	if err == nil {
		response.Request = r
	}
	return response, err
}

func (c *cloudServer) called() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.hosts)
}

// encrypt runs sops with this server as its only key service.
func (c *cloudServer) encrypt(t *testing.T, args ...string) string {
	t.Helper()
	return runSOPS(t, nil, "encrypt", "a.yaml", secretManifest,
		append(args, "--enable-local-keyservice=false", "--keyservice=tcp://"+c.grpcAddress)...)
}

// Encrypt answers sops with a handle in the encoding of the key's service.
func (c *cloudServer) Encrypt(_ context.Context, request *keyservice.EncryptRequest) (*keyservice.EncryptResponse, error) {
	// These bytes tell the two base64 alphabets apart.
	blob := []byte("\xfb\xff\xfe" + rand.Text())
	handle, binding := base64.StdEncoding.EncodeToString(blob), ""
	switch key := request.GetKey(); {
	case key.GetAzureKeyvaultKey() != nil:
		handle = base64.RawURLEncoding.EncodeToString(blob)
	case key.GetVaultKey() != nil:
		handle = "vault:v1:" + handle
	case key.GetKmsKey() != nil:
		binding = fmt.Sprint(key.GetKmsKey().GetArn(), key.GetKmsKey().GetContext(), key.GetKmsKey().GetRole() != "")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dataKeys[handle+binding] = request.GetPlaintext()
	return &keyservice.EncryptResponse{Ciphertext: []byte(handle)}, nil
}

type object = map[string]any

type decryptRequest struct {
	Ciphertext, CiphertextBlob, KeyID, Value, Alg string
	EncryptionContext                             map[string]string
}

func readRequest(r *http.Request) decryptRequest {
	var request decryptRequest
	// A request that does not parse finds no data key.
	_ = json.NewDecoder(r.Body).Decode(&request)
	return request
}

func (c *cloudServer) dataKey(handle string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dataKeys[handle]
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (c *cloudServer) vaultDecrypt(w http.ResponseWriter, r *http.Request) {
	if token := r.Header.Get("X-Vault-Token"); token != goodSecret {
		reply(w, http.StatusForbidden, object{"errors": []string{"permission denied for " + token}})
		return
	}
	reply(w, http.StatusOK, object{"data": object{"plaintext": c.dataKey(readRequest(r).Ciphertext)}})
}

func (c *cloudServer) awsDecrypt(w http.ResponseWriter, r *http.Request) {
	signature := r.Header.Get("Authorization")
	assumed := strings.Contains(signature, "Credential=ASSUMED/") && r.Header.Get("X-Amz-Security-Token") == accessToken
	if !assumed && !strings.Contains(signature, "Credential="+goodSecret+"/") {
		reply(w, http.StatusBadRequest, object{"__type": "AccessDeniedException", "message": "denied: " + signature})
		return
	}
	request := readRequest(r)
	reply(w, http.StatusOK, object{"Plaintext": c.dataKey(request.CiphertextBlob + fmt.Sprint(request.KeyID, request.EncryptionContext, assumed))})
}

func awsAssumeRole(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("RoleArn") != awsRole || !strings.Contains(r.Header.Get("Authorization"), "Credential="+goodSecret+"/") {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	_, _ = io.WriteString(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId>
<SecretAccessKey>s</SecretAccessKey><SessionToken>`+accessToken+`</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
}

// issueToken takes the good secret, or any signed assertion.
func issueToken(w http.ResponseWriter, r *http.Request) {
	secret := r.FormValue("client_secret")
	if secret != goodSecret && strings.Count(r.FormValue("assertion")+r.FormValue("client_assertion"), ".") != 2 {
		reply(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "denied: " + secret})
		return
	}
	reply(w, http.StatusOK, object{"access_token": accessToken, "token_type": "Bearer", "expires_in": 3600})
}

func issueManagedToken(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("client_id") != "managed" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	reply(w, http.StatusOK, object{"access_token": accessToken, "token_type": "Bearer", "expires_in": 3600, "resource": r.FormValue("resource")})
}

func (c *cloudServer) gcpDecrypt(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+accessToken {
		reply(w, http.StatusUnauthorized, object{"error": object{"message": "denied"}})
		return
	}
	reply(w, http.StatusOK, object{"plaintext": c.dataKey(readRequest(r).Ciphertext)})
}

func azureDiscovery(w http.ResponseWriter, _ *http.Request) {
	const tenant = "https://login.microsoftonline.com/tenant"
	reply(w, http.StatusOK, object{
		"token_endpoint": tenant + "/oauth2/v2.0/token", "authorization_endpoint": tenant + "/oauth2/v2.0/authorize",
		"issuer": tenant + "/v2.0", "tenant_discovery_endpoint": tenant + "/v2.0/.well-known/openid-configuration",
	})
}

func (c *cloudServer) azureDecrypt(w http.ResponseWriter, r *http.Request) {
	request := readRequest(r)
	if r.Header.Get("Authorization") != "Bearer "+accessToken || request.Alg != "RSA-OAEP-256" {
		w.Header().Set("WWW-Authenticate", `Bearer authorization="https://login.microsoftonline.com/tenant", resource="https://vault.azure.net"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	reply(w, http.StatusOK, object{"value": base64.RawURLEncoding.EncodeToString(c.dataKey(request.Value))})
}

// keyAndCertificate returns both in PEM.
var keyAndCertificate = sync.OnceValues(func() (string, string) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
})

// silentServer returns a transport to a local server that never answers.
func silentServer(t *testing.T) http.RoundTripper {
	t.Helper()
	ended := make(chan struct{})
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ended }))
	t.Cleanup(server.Close)
	t.Cleanup(func() { close(ended) })
	return &cloudServer{server: server}
}

func hostOf(address string) string { return must(url.Parse(address)).Hostname() }
