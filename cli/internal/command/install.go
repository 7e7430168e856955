package command

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"

	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/text/phrase"
)

// installer holds the flags that install and bootstrap share.
type installer struct {
	registry      string
	force, export bool
	timeout       *time.Duration
}

func installFlags(cmd *cobra.Command) *installer {
	i := &installer{timeout: timeoutFlag(cmd)}
	cmd.Flags().StringVar(&i.registry, "registry", "", "Where the images are, as given to push-images or \"make images\" (default: the one in use, else "+installation.DefaultRegistry+")")
	cmd.Flags().BoolVar(&i.force, "force-conflicts", false, "Overwrite what others have set on Fairlead's own objects")
	return i
}

func installCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{
		Use: "install", Short: "Install or upgrade the controllers", Args: arguments(0, 0),
		Example: "  fairlead install --registry registry.example.com/fairlead",
	}
	i := installFlags(cmd)
	cmd.Flags().BoolVar(&i.export, "export", false, "Print the manifests, and touch no cluster")
	cmd.MarkFlagsMutuallyExclusive("export", "force-conflicts")
	cmd.MarkFlagsMutuallyExclusive("export", "timeout")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseOtherNamespace(s); err != nil {
			return err
		}
		if !i.export {
			return i.run(cmd.Context(), s)
		}
		text, err := installation.Export(cmp.Or(i.registry, installation.DefaultRegistry))
		s.Printf("%s", text)
		return err
	}
	return cmd
}

func refuseOtherNamespace(s *session.Session) error {
	if s.NamespaceGiven() && s.Namespace() != installation.Namespace {
		return fmt.Errorf("the controllers live in %s; leave --namespace out", installation.Namespace)
	}
	return nil
}

func (i *installer) run(ctx context.Context, s *session.Session) error {
	client, err := s.Client()
	if err != nil {
		return err
	}
	if i.registry == "" {
		if i.registry, err = installation.RegistryInUse(ctx, client); err != nil {
			return err
		}
	}
	objects, err := installation.Objects(i.registry)
	if err != nil {
		return err
	}
	changed, err := installation.Install(ctx, client, objects, i.force, func() error { return carryFluxLimits(ctx, s) })
	if err != nil {
		return err
	}
	succeed(s, fmt.Sprintf("Applied Fairlead %s with images from %s (%s changed)", installation.Version(), i.registry, phrase.Count(changed, "object")))
	err = await(ctx, s, *i.timeout, "waiting for the controllers", func() (string, error) {
		parts, err := installation.Survey(ctx, client, objects)
		for _, part := range parts {
			if part.Problem != "" {
				return fmt.Sprintf("%s is not ready (%s; can the nodes pull from %s?)", part.Name, part.Problem, i.registry), nil
			}
		}
		return "", err
	})
	if err == nil {
		succeed(s, "The controllers are ready")
	}
	return err
}

// carryFluxLimits comes first because a tenant who may write anything in a namespace may now write Fairlead's kinds too.
func carryFluxLimits(ctx context.Context, s *session.Session) error {
	config, err := s.Config()
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	limits, _, err := flux.CarryLimits(ctx, client, installation.Namespace)
	if err == nil && len(limits.Flags) > 0 {
		succeed(s, "Flux's limits on tenants hold for Fairlead too: "+flux.DescribeLimits(limits))
	}
	return err
}

func uninstallCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall", Short: "Remove Fairlead, and leave workloads and Helm releases as they are", Args: arguments(0, 0)}
	yes := cmd.Flags().BoolP("yes", "y", false, "Do not ask")
	timeout := timeoutFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := refuseOtherNamespace(s); err != nil {
			return err
		}
		config, err := s.Config()
		if err != nil {
			return err
		}
		client, err := s.Client()
		if err != nil {
			return err
		}
		// Nobody should be asked about a cluster that cannot be reached.
		if _, err := installation.Controllers(ctx, client); err != nil {
			return err
		}
		if !*yes {
			s.Notef("This removes Fairlead's controllers, CRDs and objects from %s.\nWorkloads and Helm releases stay.", config.Host)
			if err := confirm(ctx, s, "Uninstall?", "nothing was removed; --yes skips the question"); err != nil {
				return err
			}
		}
		for _, step := range installation.Uninstall() {
			if err := await(ctx, s, *timeout, step.Doing, func() (string, error) { return step.Advance(ctx, client) }); err != nil {
				return err
			}
			succeed(s, step.Done)
		}
		s.Printf("The namespace %s stays: it may hold your keys, workloads and Helm's records.\n", installation.Namespace)
		return nil
	}
	return cmd
}
