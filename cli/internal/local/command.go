// Package local holds the build and diff commands, which render Kustomizations
// and HelmReleases from files on this machine with the controllers' own code.
package local

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/delivery/diff"
)

// The exit codes of diff, which are those of diff(1).
const (
	exitDiffers = 1
	exitFailed  = 2
)

// BuildCommand returns fairlead build.
func BuildCommand(s *session.Session) *cobra.Command {
	var o options
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "build [KIND/NAME] [-f FILE]",
		Short: "Print what a Kustomization or HelmRelease makes of a local checkout",
		Long: "Print what a Kustomization or HelmRelease makes of a local checkout.\n\n" +
			"With -f no cluster is used. Without it, the object and what it refers to are read from the cluster.",
		Example: "  fairlead build -f clusters/prod/apps.yaml --recursive\n" +
			"  fairlead build hr/web -f releases.yaml --chart web=web-1.2.0.tgz\n  fairlead build ks/apps -n fairlead-system",
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.Context(), s, args, false, func(_ *server, apps []*app) error {
				for _, a := range apps {
					for _, note := range a.notes {
						s.Notef("%s", diff.Printable(a.secrets.Text(a.String()+": "+note)))
					}
				}
				if err := failures(apps); err != nil {
					return err
				}
				return printObjects(s, apps, showSecrets)
			})
		},
	}
	o.bind(cmd.Flags())
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "Print Secret data, and decrypted or substituted secret values")
	return cmd
}

func printObjects(s *session.Session, apps []*app, showSecrets bool) error {
	var out strings.Builder
	for _, a := range apps {
		mask := diff.NewMasker(a.secrets)
		for _, obj := range slices.Concat(a.crds, a.objects, a.hooks) {
			var content any = obj.Content().Object
			if !showSecrets {
				content = mask.Object(obj.Content().Object)
			}
			text, err := yaml.Marshal(content)
			if err != nil {
				return a.secrets.Error(err)
			}
			origin := a.String()
			if obj.Origin != "" {
				origin += ": " + obj.Origin
			}
			fmt.Fprintf(&out, "---\n# %s\n%s", diff.Printable(a.secrets.Text(origin)), text)
		}
	}
	_, err := fmt.Fprint(s.Out, out.String())
	return err
}

// DiffCommand returns fairlead diff.
func DiffCommand(s *session.Session) *cobra.Command {
	var o options
	var format string
	cmd := &cobra.Command{
		Use:   "diff [KIND/NAME] [-f FILE]",
		Short: "Show what a local checkout would change in the cluster",
		Long: "Show what a local checkout would create, change and delete in the cluster, by server-side dry runs.\n\n" +
			"Nothing is written, and secrets are masked. The exit code is 0 for no difference, 1 for a difference and 2 for an error.",
		Example: "  fairlead diff ks/apps -n fairlead-system --recursive\n  fairlead diff -f clusters/prod/apps.yaml -o markdown",
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "markdown" {
				return session.Exit{Code: exitFailed, Cause: fmt.Errorf("-o is %q, but must be text or markdown", format)}
			}
			var differs bool
			err := o.run(cmd.Context(), s, args, true, func(server *server, apps []*app) error {
				report := newReport(compareAll(cmd.Context(), server, apps))
				text := report.text(s.Paint)
				if differs = report.differs(); format == "markdown" {
					text = report.markdown()
				}
				_, err := fmt.Fprint(s.Out, text)
				return errors.Join(err, failures(apps))
			})
			switch {
			case err != nil:
				return session.Exit{Code: exitFailed, Cause: err}
			case differs:
				return session.Exit{Code: exitDiffers}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return session.Exit{Code: exitFailed, Cause: err} })
	o.bind(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "text", "Output format: text, or markdown for a pull request comment")
	cmd.Flags().StringVar(&o.tenancy.DefaultServiceAccount, "default-service-account", "", "The controllers' flag of that name, if they run with it")
	return cmd
}
