package decrypt

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/getsops/sops/v3/azkv"
	"go.yaml.in/yaml/v3"
)

const azureEntry = "sops.azure-kv"

var (
	// A token for one vault opens all of them, so it goes only to Azure's own hosts.
	azureVault = regexp.MustCompile(`^https://[a-z0-9-]+\.(vault|managedhsm)\.(azure\.net|azure\.cn|usgovcloudapi\.net)(:443)?/?$`)
	azureKey   = regexp.MustCompile(`^[A-Za-z0-9-]+/[A-Za-z0-9]*$`)
	// The first is the default.
	azureAuthorities = []string{
		"https://login.microsoftonline.com", "https://login.microsoftonline.us",
		"https://login.chinacloudapi.cn", "https://login.partner.microsoftonline.cn",
	}
)

type azureService struct {
	service

	mu         sync.Mutex
	credential azcore.TokenCredential
	// managedID picks one of the controller's managed identities.
	managedID string
	// vaults spares each further file the round trip that discovers how to log in.
	vaults map[string]*azkeys.Client
}

type azureCredentials struct {
	TenantID            string `yaml:"tenantId"`
	ClientID            string `yaml:"clientId"`
	ClientSecret        string `yaml:"clientSecret"`
	Certificate         string `yaml:"clientCertificate"`
	CertificatePassword string `yaml:"clientCertificatePassword"`
	SendChain           bool   `yaml:"clientCertificateSendChain"`
	AuthorityHost       string `yaml:"authorityHost"`

	// "az ad sp create-for-rbac" prints these.
	Tenant   string `yaml:"tenant"`
	AppID    string `yaml:"appId"`
	Password string `yaml:"password"`
}

func (a *azureService) clientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{Transport: a.client, Retry: policy.RetryOptions{MaxRetries: 1}}
}

func (a *azureService) configure(data []byte) error {
	var entry azureCredentials
	if yaml.Unmarshal(data, &entry) != nil {
		return errors.New("it is not a YAML or JSON map")
	}
	a.credentials.Add(entry.ClientSecret, entry.Password, entry.Certificate, entry.CertificatePassword)
	authority := cmp.Or(strings.TrimSuffix(entry.AuthorityHost, "/"), azureAuthorities[0])
	if !slices.Contains(azureAuthorities, authority) {
		return fmt.Errorf("authorityHost must be one of: %s", strings.Join(azureAuthorities, ", "))
	}
	options := a.clientOptions()
	options.Cloud = cloud.Configuration{ActiveDirectoryAuthorityHost: authority + "/"}
	tenant, client := cmp.Or(entry.TenantID, entry.Tenant), cmp.Or(entry.ClientID, entry.AppID)
	secret := cmp.Or(entry.ClientSecret, entry.Password)

	var err error
	switch {
	case tenant != "" && client != "" && secret != "":
		a.credential, err = azidentity.NewClientSecretCredential(tenant, client, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	case tenant != "" && client != "" && entry.Certificate != "":
		a.credential, err = entry.certificateCredential(tenant, client, options)
	case entry.ClientID != "" && secret == "" && entry.Certificate == "":
		a.credential, a.managedID = nil, entry.ClientID
	default:
		return errors.New("it needs tenantId and clientId with clientSecret or clientCertificate, or clientId alone")
	}
	if err != nil {
		return errors.New("its tenantId, clientCertificate or clientCertificatePassword is invalid")
	}
	return nil
}

func (c azureCredentials) certificateCredential(tenant, client string, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	data := []byte(c.Certificate)
	// PKCS#12 is binary, so a text file holds it in base64.
	if decoded, err := base64.StdEncoding.DecodeString(c.Certificate); err == nil {
		data = decoded
	}
	chain, key, err := azidentity.ParseCertificates(data, []byte(c.CertificatePassword))
	if err != nil {
		return nil, err
	}
	return azidentity.NewClientCertificateCredential(tenant, client, chain, key, &azidentity.ClientCertificateCredentialOptions{
		ClientOptions: options, SendCertificateChain: c.SendChain, DisableInstanceDiscovery: true,
	})
}

func (a *azureService) unwrap(ctx context.Context, key *azkv.MasterKey) ([]byte, error) {
	address := strings.ToLower(key.VaultURL)
	if !azureVault.MatchString(address) || !azureKey.MatchString(key.Name+"/"+key.Version) {
		return nil, errors.New("this is not the URL of a key in Azure Key Vault")
	}
	blob, err := base64.RawURLEncoding.DecodeString(key.EncryptedKey)
	if err != nil {
		return nil, errDamagedKey
	}
	vault, err := a.vault(strings.TrimSuffix(strings.TrimSuffix(address, "/"), ":443"))
	if err != nil {
		return nil, err
	}
	parameters := azkeys.KeyOperationParameters{Algorithm: new(azkeys.EncryptionAlgorithmRSAOAEP256), Value: blob}
	answer, err := vault.Decrypt(ctx, key.Name, key.Version, parameters, nil)
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return nil, fmt.Errorf("the server answered %d %s", refusal.StatusCode, refusal.ErrorCode)
	}
	return answer.Result, err
}

func (a *azureService) vault(address string) (*azkeys.Client, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if client := a.vaults[address]; client != nil {
		return client, nil
	}
	if a.credential == nil {
		credential, err := a.ownIdentity()
		if err != nil {
			return nil, err
		}
		a.credential = credential
	}
	client, err := azkeys.NewClient(address, a.credential, &azkeys.ClientOptions{ClientOptions: a.clientOptions()})
	if err != nil {
		return nil, err
	}
	if a.vaults == nil {
		a.vaults = map[string]*azkeys.Client{}
	}
	a.vaults[address] = client
	return client, nil
}

func (a *azureService) ownIdentity() (azcore.TokenCredential, error) {
	switch {
	case !a.useIdentity && a.managedID != "":
		return nil, fmt.Errorf("%s names a managed identity, which is the controller's own and needs --%s", azureEntry, identityFlag)
	case !a.useIdentity:
		return nil, errNoCredentials(azureEntry)
	case a.managedID != "":
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{
			ClientOptions: a.clientOptions(), ID: azidentity.ClientID(a.managedID),
		})
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: a.clientOptions()})
}
