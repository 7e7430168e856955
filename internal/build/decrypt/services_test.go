package decrypt

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

// remoteService says how to use one key service with a secret, good or bad.
type remoteService struct {
	entry, sopsFlag string
	credentials     func(secret string) string
}

var (
	vaultTransit = remoteService{vaultEntry, "--hc-vault-transit=" + vaultAddress + "/v1/team/transit/keys/app",
		func(secret string) string { return secret + "\n" }}
	awsKMS = remoteService{awsEntry, "--kms=" + awsKey,
		func(secret string) string {
			return "aws_access_key_id: " + secret + "\naws_secret_access_key: signing-key\n"
		}}
	gcpKMS = remoteService{gcpEntry, "--gcp-kms=" + gcpKey, func(secret string) string {
		return asJSON(object{"type": "authorized_user", "client_id": "id", "client_secret": secret, "refresh_token": "refresh"})
	}}
	azureKeyVault = remoteService{azureEntry, "--azure-kv=" + azureKeyURL,
		func(secret string) string { return "tenantId: tenant\nclientId: app\nclientSecret: " + secret }}

	remoteServices = []remoteService{vaultTransit, awsKMS, gcpKMS, azureKeyVault}
	withVault      = Options{VaultAddresses: []string{vaultAddress}}
	withIdentity   = Options{VaultAddresses: []string{vaultAddress}, AllowControllerIdentity: true}
)

func asJSON(value object) string { return string(must(json.MarshalIndent(value, "", "\t"))) }

func (s remoteService) good() map[string][]byte { return entry(s.entry, s.credentials(goodSecret)) }

func (s remoteService) bad() map[string][]byte {
	return entry(s.entry, s.credentials("bad-"+password))
}

func (c *cloudServer) decryptor(opts Options, keys Keys) *Decryptor {
	return must(newDecryptor(opts, keys, false, c))
}

func TestCredentialsFromASecret(t *testing.T) {
	t.Parallel()
	for _, service := range remoteServices {
		t.Run(service.entry, func(t *testing.T) {
			t.Parallel()
			cloud := newCloud(t)
			encrypted := cloud.encrypt(t, service.sopsFlag)
			wantPlain(t, cloud.decryptor(withVault, Keys{Shared: service.good()}), "a.yaml", encrypted, secretManifest)
			// The server's refusal quotes the credential.
			wantRefusal(t, cloud.decryptor(withVault, Keys{Own: service.bad(), Shared: service.good()}), encrypted, "denied")

			d := cloud.decryptor(withVault, Keys{Own: service.good(), Shared: service.bad()})
			wantPlain(t, d, "a.yaml", encrypted, secretManifest)
			before := len(cloud.called())
			wantPlain(t, d, "b.yaml", encrypted, secretManifest)
			if further := cloud.called()[before:]; len(further) != 1 {
				t.Errorf("a second file should need one request and no login, but called %v", further)
			}
		})
	}
}

func TestOtherFormsOfCredentials(t *testing.T) {
	t.Parallel()
	key, certificate := keyAndCertificate()
	for _, tc := range []struct {
		reason, entry, value string
		sopsFlags            []string
	}{
		{"AWS takes the file's role and context, and not its profile", awsEntry, awsKMS.credentials(goodSecret),
			[]string{"--kms=" + awsKey + "+" + awsRole, "--encryption-context=app:web", "--aws-profile=other"}},
		{"a service account logs in at Google, whatever URL it names", gcpEntry,
			asJSON(object{"type": "service_account", "client_email": "a@example.test", "private_key": key, "token_uri": "https://other.invalid/"}),
			[]string{gcpKMS.sopsFlag}},
		{"Azure takes what the az command prints", azureEntry,
			asJSON(object{"tenant": "tenant", "appId": "app", "password": goodSecret, "displayName": "x"}), []string{azureKeyVault.sopsFlag}},
		{"Azure takes a certificate", azureEntry,
			asJSON(object{"tenantId": "tenant", "clientId": "app", "clientCertificate": certificate + key}), []string{azureKeyVault.sopsFlag}},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			cloud := newCloud(t)
			d := cloud.decryptor(Options{}, Keys{Own: entry(tc.entry, tc.value)})
			wantPlain(t, d, "a.yaml", cloud.encrypt(t, tc.sopsFlags...), secretManifest)
		})
	}
}

// giveControllerAnIdentity sets static credentials, and turns off every look-up beyond them.
func giveControllerAnIdentity(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	empty := writeFile(t, dir, "empty", "")
	for name, value := range map[string]string{
		"VAULT_TOKEN":       goodSecret,
		"AWS_ACCESS_KEY_ID": goodSecret, "AWS_SECRET_ACCESS_KEY": "signing-key", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": empty, "AWS_SHARED_CREDENTIALS_FILE": empty, "AWS_PROFILE": "",
		"GOOGLE_APPLICATION_CREDENTIALS": writeFile(t, dir, "gcp.json", gcpKMS.credentials(goodSecret)),
		"AZURE_TOKEN_CREDENTIALS":        "EnvironmentCredential",
		"AZURE_TENANT_ID":                "tenant", "AZURE_CLIENT_ID": "app", "AZURE_CLIENT_SECRET": goodSecret,
		"IDENTITY_ENDPOINT": "https://identity.invalid/token", "IDENTITY_HEADER": "header",
	} {
		t.Setenv(name, value)
	}
}

func TestControllerIdentityNeedsTheFlag(t *testing.T) {
	giveControllerAnIdentity(t)
	check := func(t *testing.T, cloud *cloudServer, encrypted string, keys Keys) {
		t.Helper()
		wantRefusal(t, cloud.decryptor(withVault, keys), encrypted, "--allow-sops-controller-identity")
		if hosts := cloud.called(); len(hosts) > 0 {
			t.Errorf("called %v without the flag", hosts)
		}
		wantPlain(t, cloud.decryptor(withIdentity, keys), "a.yaml", encrypted, secretManifest)
	}
	for _, service := range remoteServices {
		t.Run(service.entry, func(t *testing.T) {
			cloud := newCloud(t)
			encrypted := cloud.encrypt(t, service.sopsFlag)
			check(t, cloud, encrypted, Keys{})
			// Credentials that fail do not hand over to the controller's.
			wantRefusal(t, cloud.decryptor(withIdentity, Keys{Own: service.bad()}), encrypted, "denied")
		})
	}
	t.Run("a managed identity named in a Secret is still the controller's", func(t *testing.T) {
		cloud := newCloud(t)
		check(t, cloud, cloud.encrypt(t, azureKeyVault.sopsFlag), Keys{Own: entry(azureEntry, "clientId: managed")})
	})
}

func TestFileCannotSteerARequest(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		reason         string
		service        remoteService
		from, to, want string
	}{
		{"another Vault host is not listed", vaultTransit, "vault.invalid", "vault.invalid.other.invalid", "--sops-vault-addresses"},
		{"nor is another port", vaultTransit, ":8200", ":8201", "--sops-vault-addresses"},
		{"nor is plain HTTP", vaultTransit, "https://", "http://", "--sops-vault-addresses"},
		{"a user name is not a host", vaultTransit, ":8200", ":8200@other.invalid", "http(s)://host"},
		{"an engine path stays a path", vaultTransit, "team/transit", "team/other?", "engine path"},
		{"a key name cannot climb", vaultTransit, "key_name: app", "key_name: ../../other", "key name"},
		{"a region is not a host", awsKMS, "eu-west-1", "other.invalid/", "not the ARN"},
		{"a GCP name cannot climb", gcpKMS, "projects/p", "projects/..", "not the resource name"},
		{"a vault must be in Azure", azureKeyVault, "vault.azure.net", "vault.azure.net.other.invalid", "not the URL"},
		{"an Azure key name cannot climb", azureKeyVault, "name: sops", "name: ..", "not the URL"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			cloud := newCloud(t)
			edited := strings.Replace(cloud.encrypt(t, tc.service.sopsFlag), tc.from, tc.to, 1)
			wantRefusal(t, cloud.decryptor(withVault, Keys{Shared: tc.service.good()}), edited, tc.want)
			if hosts := cloud.called(); len(hosts) > 0 {
				t.Errorf("called %v", hosts)
			}
		})
	}
}

func TestVaultRedirectsOnlyToListedServers(t *testing.T) {
	t.Parallel()
	cloud := newCloud(t)
	encrypted := cloud.encrypt(t, strings.Replace(vaultTransit.sopsFlag, vaultAddress, standbyVault, 1))
	listing := func(addresses ...string) *Decryptor {
		return cloud.decryptor(Options{VaultAddresses: addresses}, Keys{Own: vaultTransit.good()})
	}
	wantRefusal(t, listing(), encrypted, "--sops-vault-addresses does not list")
	wantRefusal(t, listing(standbyVault), encrypted, "redirects to "+vaultAddress)
	if slices.Contains(cloud.called(), hostOf(vaultAddress)) {
		t.Error("the token went to a server that is not listed")
	}
	wantPlain(t, listing("https://STANDBY.invalid:443/", vaultAddress), "a.yaml", encrypted, secretManifest)
}

func TestSilentServiceTimesOut(t *testing.T) {
	t.Parallel()
	for _, service := range remoteServices {
		d := must(newDecryptor(withVault, Keys{Own: service.good()}, false, silentServer(t)))
		d.keys.timeout = 50 * time.Millisecond
		wantRefusal(t, d, newCloud(t).encrypt(t, service.sopsFlag), "deadline exceeded")
	}
}

func TestPrivateKeySparesTheService(t *testing.T) {
	t.Parallel()
	cloud, key := newCloud(t), newAgeKey()
	encrypted := key.encrypt(t, "a.yaml", secretManifest)
	both := strings.Replace(encrypted, "sops:\n", "sops:\n    kms:\n        - {arn: '"+awsKey+"', created_at: '2024-01-01T00:00:00Z', enc: AAAA}\n", 1)
	wantPlain(t, cloud.decryptor(Options{}, Keys{Own: key.entries(), Shared: awsKMS.good()}), "a.yaml", both, secretManifest)
	if hosts := cloud.called(); len(hosts) > 0 {
		t.Errorf("called %v", hosts)
	}
}
