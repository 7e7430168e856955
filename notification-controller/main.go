// Command notification-controller takes webhooks in, and sends alerts and commit statuses out.
package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/limits"
	"fairlead.dev/notification-controller/internal/alert"
	"fairlead.dev/notification-controller/internal/provider"
	"fairlead.dev/notification-controller/internal/receiver"
)

// +kubebuilder:rbac:groups=notification.fairlead.dev,resources=receivers;providers;alerts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=notification.fairlead.dev,resources=receivers/status;providers/status;alerts/status,verbs=patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=gitrepositories;ocirepositories;buckets;helmrepositories;helmcharts,verbs=list;watch;patch
// +kubebuilder:rbac:groups=source.fairlead.dev,resources=artifactgenerators;externalartifacts,verbs=list;watch;patch
// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imagerepositories,verbs=list;watch;patch
// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imagepolicies;imageupdateautomations,verbs=list;watch
// +kubebuilder:rbac:groups=kustomize.fairlead.dev,resources=kustomizations,verbs=list;watch
// +kubebuilder:rbac:groups=helm.fairlead.dev,resources=helmreleases,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=fairlead-flux-limits,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=list;watch;create;patch

func main() {
	var address string
	var tenancy cluster.Tenancy
	controller.Main(controller.Program{
		Name:        "notification-controller",
		AddToScheme: notificationv1.AddToScheme,
		Limits:      []limits.Limit{limits.WebhookBytes, limits.WebhookConnections},
		BindFlags: func(flags *pflag.FlagSet) {
			flags.StringVar(&address, "receiver-addr", ":9292", "Where to serve the Receivers' webhooks.")
			flags.BoolVar(&tenancy.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "Refuse Receivers and Alerts that name another namespace.")
		},
		Setup: func(ctx context.Context, process *controller.Process) error {
			tenancy := tenancy.WithFluxLimits(process.Refs, process.Namespace, cluster.FluxNotification).NoticingLoss(process.Clients.Dynamic, nil, nil)
			providers := provider.NewDirectory(process)
			return errors.Join(
				receiver.Register(process, address, tenancy),
				provider.Register(process, providers),
				alert.Register(ctx, process, providers, tenancy),
			)
		},
	})
}
