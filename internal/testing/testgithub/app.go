// Package testgithub stands in for the part of GitHub's API that gives Apps their
// tokens. It checks JWTs by GitHub's documented rules, without the library that makes them.
package testgithub

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The one App that is registered, and its installation, which both accounts lead to.
const (
	AppID          = "4711"
	ClientID       = "Iv1.0a1b2c3d"
	InstallationID = "815"
	Organization   = "acme"
	User           = "mona"
)

// Keys take long to make, so all Apps of a process share these.
var appKey, otherKey = sync.OnceValue(newKey), sync.OnceValue(newKey)

func newKey() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
}

func encode(key *rsa.PrivateKey) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

// UnregisteredKey is a sound private key that is not the App's.
func UnregisteredKey() string { return encode(otherKey()) }

// App is the API of one App, over TLS on loopback.
type App struct {
	server *httptest.Server

	mu       sync.Mutex
	lifetime time.Duration
	valid    map[string]time.Time
	issued   []string
	jwts     []string
}

// Start serves the API until the test ends.
func Start(t testing.TB) *App {
	a := &App{lifetime: time.Hour, valid: map[string]time.Time{}}
	mux := http.NewServeMux()
	for _, account := range []string{"orgs/" + Organization, "users/" + User} {
		mux.HandleFunc("GET /api/v3/"+account+"/installation", func(w http.ResponseWriter, _ *http.Request) {
			answer(w, http.StatusOK, map[string]any{"id": json.Number(InstallationID)})
		})
	}
	mux.HandleFunc("POST /api/v3/app/installations/"+InstallationID+"/access_tokens", a.issue)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	a.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := a.verify(r.Header.Get("Authorization")); err != nil {
			refuse(w, http.StatusUnauthorized, err.Error())
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(a.server.Close)
	return a
}

// Secret returns the entries that log in, with changes as key, value. An empty value removes an entry.
func (a *App) Secret(changes ...string) map[string]string {
	secret := map[string]string{
		"githubAppID": AppID + "\n", "githubAppInstallationID": InstallationID, "githubAppPrivateKey": encode(appKey()),
		"githubAppBaseURL": a.server.URL + "/api/v3",
		"ca.crt":           string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.server.Certificate().Raw})),
	}
	for change := range slices.Chunk(changes, 2) {
		if secret[change[0]] = change[1]; change[1] == "" {
			delete(secret, change[0])
		}
	}
	return secret
}

// Transport trusts the API's certificate.
func (a *App) Transport() http.RoundTripper { return a.server.Client().Transport }

// SetLifetime says how long later tokens last.
func (a *App) SetLifetime(lifetime time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lifetime = lifetime
}

// Revoke ends all tokens so far.
func (a *App) Revoke() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.valid)
}

// Issued counts the tokens so far.
func (a *App) Issued() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.issued)
}

// Confidential lists what must not be shown: every token and JWT so far, and a line of each key.
func (a *App) Confidential() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := slices.Concat(a.issued, a.jwts)
	for _, token := range a.issued {
		all = append(all, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)))
	}
	return append(all, strings.Split(encode(appKey()), "\n")[9], strings.Split(UnregisteredKey(), "\n")[9])
}

// Admits reports whether a request has a valid token, in the form that its path
// calls for: as a bearer below /api/, and as git's password elsewhere.
func (a *App) Admits(r *http.Request) bool {
	user, token, ok := r.BasicAuth()
	ok = ok && user == "x-access-token"
	if strings.HasPrefix(r.URL.Path, "/api/") {
		token, ok = strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return ok && time.Now().Before(a.valid[token])
}

func (a *App) issue(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	token, expires := "ghs_"+rand.Text(), time.Now().Add(a.lifetime)
	a.issued, a.valid[token] = append(a.issued, token), expires
	answer(w, http.StatusCreated, map[string]any{"token": token, "expires_at": expires.UTC().Format(time.RFC3339)})
}

func (a *App) verify(authorization string) error {
	jwt, isBearer := strings.CutPrefix(authorization, "Bearer ")
	parts := strings.Split(jwt, ".")
	var header struct{ Alg string }
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	if !isBearer || len(parts) != 3 || !decode(parts[0], &header) || !decode(parts[1], &claims) || header.Alg != "RS256" {
		return errors.New("no JWT with RS256")
	}
	a.mu.Lock()
	a.jwts = append(a.jwts, parts[2])
	a.mu.Unlock()
	signature, err := base64.RawURLEncoding.DecodeString(parts[2])
	digest, now := sha256.Sum256([]byte(parts[0]+"."+parts[1])), time.Now().Unix()
	switch {
	case claims.Iss != AppID && claims.Iss != ClientID:
		return errors.New("no such App")
	case err != nil || rsa.VerifyPKCS1v15(&appKey().PublicKey, crypto.SHA256, digest[:], signature) != nil:
		// A careless server repeats what it was sent.
		return errors.New("wrong signature on " + jwt)
	case claims.Iat == 0 || claims.Iat > now || claims.Exp <= now || claims.Exp > now+600:
		return errors.New("iat or exp is out of range")
	}
	return nil
}

func decode(part string, into any) bool {
	data, err := base64.RawURLEncoding.DecodeString(part)
	return err == nil && json.Unmarshal(data, into) == nil
}

func refuse(w http.ResponseWriter, code int, message string) {
	answer(w, code, map[string]any{"message": message})
}

func answer(w http.ResponseWriter, code int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}
