// Package command holds the fairlead command and its subcommands.
package command

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/limits"
)

// New returns the root command.
func New(s *session.Session) *cobra.Command {
	root := &cobra.Command{
		Use:   "fairlead",
		Short: "Show and steer what Fairlead does in a cluster",
		Long: `Show and steer what Fairlead does in a cluster.

An OBJECT is KIND/NAME or KIND NAME, as for kubectl. The name alone will do if it is
clear which object is meant. kubectl's connection flags all work.`,
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { helmchart.ApplyLimit() },
	}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	root.SetFlagErrorFunc(usageError)
	s.AddFlags(root.PersistentFlags())
	// Few need these, and the refusal names the one to set.
	limitFlags := pflag.NewFlagSet("limits", pflag.ContinueOnError)
	limits.Bind(limitFlags, append([]limits.Limit{limits.ArtifactBytes, limits.ArtifactFiles, limits.UnpackedChartBytes, limits.KeyServiceTimeout, limits.APITimeout}, limits.Build...)...)
	limitFlags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	root.PersistentFlags().AddFlagSet(limitFlags)
	completeGlobalFlags(s, root)
	root.AddCommand(
		pushImagesCommand(s), installCommand(s), bootstrapCommand(s), checkCommand(s), uninstallCommand(s), versionCommand(s),
		getCommand(s), treeCommand(s), eventsCommand(s), historyCommand(s), whyCommand(s), traceCommand(s),
		suspendCommand(s), resumeCommand(s), reconcileCommand(s), planCommand(s), approveCommand(s),
		fluxCommand(s),
	)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}

// arguments accepts between least and most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("name an object, as in \"%s kustomization/shop\"", cmd.CommandPath())
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}
