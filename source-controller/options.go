package main

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/spf13/pflag"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/sources"
)

// options holds the flags that only this controller has.
type options struct {
	storagePath    string
	storageAddr    string
	storageAdvAddr string
	replicas       string
	retention      time.Duration
	limits         archive.Limits
	maxFetchBytes  int64

	allowCloudIdentity bool
	tenancy            cluster.Tenancy
	thirdParties       sources.ThirdParties
}

func (o *options) bind(flags *pflag.FlagSet) {
	flags.StringVar(&o.storagePath, "storage-path", "", "The folder for artifacts and clones. Required.")
	flags.StringVar(&o.storageAddr, "storage-addr", ":9090", "Where to serve artifacts.")
	flags.StringVar(&o.storageAdvAddr, "storage-adv-addr", "", "The host[:port] in artifact URLs. Defaults to --storage-addr, with this machine's name if that has no host.")
	flags.StringVar(&o.replicas, "replica-selector", "", "The labels of the pods in $RUNTIME_NAMESPACE that copy artifacts from each other. Needs $POD_NAME.")
	flags.DurationVar(&o.retention, "artifact-retention-ttl", time.Minute, "How long an artifact is still served after it was replaced.")
	flags.BoolVar(&o.allowCloudIdentity, "allow-cloud-identity", false, "Let a source's provider use the controller's own AWS, Azure or Google identity. Every tenant can then use it.")
	flags.BoolVar(&o.tenancy.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "Refuse an ArtifactGenerator's sources in other namespaces.")
	o.thirdParties.BindFlags(flags)
}

func (o *options) validate() error {
	switch {
	case o.storagePath == "":
		return errors.New("--storage-path is required")
	case o.retention < time.Second:
		return errors.New("--artifact-retention-ttl must be at least 1s")
	}
	if parsed, err := url.Parse("http://" + o.storageAdvAddr); err != nil || parsed.Host != o.storageAdvAddr {
		return fmt.Errorf("--storage-adv-addr must be a host or host:port, not %q", o.storageAdvAddr)
	}
	return nil
}

func (o *options) advertisedAddress(listening net.Addr) (string, error) {
	if o.storageAdvAddr != "" {
		return o.storageAdvAddr, nil
	}
	host, port, err := net.SplitHostPort(listening.String())
	if err == nil && net.ParseIP(host).IsUnspecified() {
		host, err = os.Hostname()
	}
	return net.JoinHostPort(host, port), err
}
