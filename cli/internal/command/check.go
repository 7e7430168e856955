package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"

	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/view/model"
)

type checkReport struct {
	Kubernetes string              `json:"kubernetes"`
	Parts      []installation.Part `json:"parts"`
}

func checkCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Check that the CRDs are installed and the controllers run", Args: arguments(0, 0)}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var report checkReport
		if report.Kubernetes, err = serverVersion(s); err != nil {
			return err
		}
		client, err := s.Client()
		if err != nil {
			return err
		}
		objects, err := installation.Objects(installation.DefaultRegistry)
		if err != nil {
			return err
		}
		if report.Parts, err = installation.Survey(cmd.Context(), client, objects); err != nil {
			return err
		}
		if !slices.ContainsFunc(report.Parts, func(part installation.Part) bool { return part.Problem != installation.Missing }) {
			return model.ErrNotInstalled
		}
		return errors.Join(output.print(s, report, func() { report.print(s) }), report.verdict())
	}
	return cmd
}

func (r checkReport) print(s *session.Session) {
	rows := [][]string{{markGood, "Kubernetes " + r.Kubernetes}}
	for _, part := range r.Parts {
		rows = append(rows, []string{mark(part.Problem == ""), part.Name, part.Problem})
	}
	newTable(s).print(rows...)
}

func (r checkReport) verdict() error {
	for _, part := range r.Parts {
		if part.Problem == installation.Missing {
			return fmt.Errorf(`%s is not installed; run "fairlead install"`, part.Name)
		} else if part.Problem != "" {
			return fmt.Errorf(`%s is not ready; run "kubectl describe %s/%[1]s -n %[3]s"`, part.Name, strings.ToLower(part.Kind), installation.Namespace)
		}
	}
	return nil
}

func serverVersion(s *session.Session) (string, error) {
	config, err := s.Config()
	if err != nil {
		return "", err
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return "", err
	}
	return version.GitVersion, nil
}

type versions struct {
	Client      string                    `json:"client"`
	Controllers []installation.Controller `json:"controllers,omitempty"`
}

func versionCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this command and the controllers' images", Args: arguments(0, 0)}
	output := outputFlag(cmd)
	clientOnly := cmd.Flags().Bool("client", false, "Ask no cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		found := versions{Client: installation.Version()}
		if !*clientOnly {
			client, err := s.Client()
			if err == nil {
				found.Controllers, err = installation.Controllers(cmd.Context(), client)
			}
			if err != nil {
				s.Notef("The controllers' versions are unknown: %s", s.Explain(err))
			}
		}
		return output.print(s, found, func() {
			rows := [][]string{{"fairlead", found.Client}}
			for _, controller := range found.Controllers {
				rows = append(rows, []string{controller.Name, controller.Image})
			}
			newTable(s).print(rows...)
		})
	}
	return cmd
}
