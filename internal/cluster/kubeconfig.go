package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
)

const dialTimeout = 5 * time.Second

// HostOf returns the Host of the Cluster that a kubeconfig leads to, without connecting.
func HostOf(ctx context.Context, reader *refs.Reader, sub *watch.Subscriber, namespace string, kubeconfig *core.KubeConfig) (string, error) {
	if kubeconfig == nil {
		return "", nil
	}
	text, err := readKubeconfig(ctx, reader, sub, namespace, kubeconfig)
	if err != nil {
		return "", err
	}
	config, err := configFromKubeconfig(text)
	if err != nil {
		return "", fmt.Errorf("kubeConfig: %w", err)
	}
	return config.Host, nil
}

func readKubeconfig(ctx context.Context, reader *refs.Reader, sub *watch.Subscriber, namespace string, kubeconfig *core.KubeConfig) ([]byte, error) {
	ref := kubeconfig.SecretRef
	secret, err := reader.Secret(ctx, sub, namespace, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("kubeConfig: %w", err)
	}
	keys := []string{"value", "value.yaml"}
	if ref.Key != "" {
		keys = []string{ref.Key}
	}
	for _, key := range keys {
		if text, found := secret.Entries[key]; found {
			return text, nil
		}
	}
	return nil, fmt.Errorf("kubeConfig: Secret %s/%s has no entry %s", namespace, ref.Name, strings.Join(keys, " or "))
}

// configFromKubeconfig rebuilds a client configuration from an allow-list. A
// tenant writes this text, and must not make the controller read its own files
// or run a program.
func configFromKubeconfig(text []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(text)
	if err != nil {
		// The parser's message can quote the text.
		return nil, errors.New("it is not a valid kubeconfig")
	}
	cluster, user, err := currentEntries(file)
	if err != nil {
		return nil, err
	}
	if field := forbiddenField(cluster, user); field != "" {
		return nil, fmt.Errorf("%s is not allowed: embed the certificates and the token in the kubeconfig", field)
	}
	server, err := url.Parse(cluster.Server)
	if err != nil || server.Host == "" || server.User != nil {
		return nil, errors.New("its server must be a URL without credentials")
	}
	if server.Scheme != "https" && user.Token+user.Password != "" {
		return nil, errors.New("its server must be an https URL, or the token or password would travel in the clear")
	}
	config := &rest.Config{
		Host: strings.TrimSuffix(cluster.Server, "/"), BearerToken: user.Token, Username: user.Username, Password: user.Password,
		Impersonate: rest.ImpersonationConfig{UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra},
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: cluster.InsecureSkipTLSVerify, ServerName: cluster.TLSServerName,
			CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		},
		Dial: (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext,
	}
	if cluster.ProxyURL != "" {
		proxy, err := url.Parse(cluster.ProxyURL)
		if err != nil {
			return nil, errors.New("its proxy-url is not a URL")
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	return config, nil
}

func currentEntries(file *clientcmdapi.Config) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	current := file.Contexts[file.CurrentContext]
	if file.CurrentContext == "" && len(file.Contexts) == 1 {
		for _, only := range file.Contexts {
			current = only
		}
	}
	if current == nil {
		return nil, nil, errors.New("its current-context names no context")
	}
	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	if cluster == nil || user == nil {
		return nil, nil, errors.New("its current context lacks a cluster or a user")
	}
	return cluster, user, nil
}

func forbiddenField(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) string {
	switch {
	case user.Exec != nil:
		return "an exec plugin"
	case user.AuthProvider != nil:
		return "an auth-provider"
	case user.TokenFile != "":
		return "the file path tokenFile"
	case user.ClientCertificate != "":
		return "the file path client-certificate"
	case user.ClientKey != "":
		return "the file path client-key"
	case cluster.CertificateAuthority != "":
		return "the file path certificate-authority"
	}
	return ""
}
