package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fairlead.dev/cli/internal/local"
	"fairlead.dev/cli/internal/session"
)

func fluxCheckCommand(s *session.Session) *cobra.Command {
	var surveyor local.Surveyor
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Report, by file, what of a Flux repository runs as it is",
		Long: "Walk a Flux repository from a cluster's folder, as Fairlead would, and report by file what runs as it is.\n\n" +
			"No cluster and no network is used. The exit code is 1 if an object would be held or a build fails.",
		Example: "  fairlead flux check clusters/production\n  fairlead flux check clusters/staging --source tenant=../tenant -o json",
		Args:    arguments(1, 1),
	}
	surveyor.Bind(cmd.Flags())
	all := cmd.Flags().Bool("all", false, "List each object, also those that run as they are")
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		surveys, err := surveyor.Run(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		err = output.print(s, items(surveys), func() {
			for _, survey := range surveys {
				printSurvey(s, survey, *all)
			}
		})
		if err == nil && slices.ContainsFunc(surveys, local.Survey.Blocked) {
			return session.Exit{Code: 1}
		}
		return err
	}
	return cmd
}

var verdictColours = map[local.Verdict]session.Colour{
	local.Failed: session.Red, local.Held: session.Red, local.Noted: session.Yellow, local.Unchecked: session.Yellow,
	local.Skipped: session.Cyan, local.Runs: session.Green,
}

func printSurvey(s *session.Session, survey local.Survey, all bool) {
	counts, skippedIn := map[local.Verdict]int{}, map[[2]string]int{}
	for _, f := range survey.Findings {
		if counts[f.Verdict]++; f.Verdict == local.Skipped {
			skippedIn[[2]string{f.File, f.Message}]++
		}
	}
	var file string
	for _, f := range survey.Findings {
		// Flux's installation is dozens of objects, with the same few things to say of them.
		if key := [2]string{f.File, f.Message}; f.Verdict == local.Skipped && !all {
			alike := skippedIn[key]
			if delete(skippedIn, key); alike == 0 {
				continue
			} else if alike > 1 {
				f.Object += fmt.Sprintf(" and %d more", alike-1)
			}
		}
		if f.Verdict == local.Runs && !all {
			continue
		}
		if f.File != file {
			file = f.File
			s.Printf("%s\n", session.OneLine(file))
		}
		s.Printf("  %s  %s\n", s.Paint(verdictColours[f.Verdict], fmt.Sprintf("%-9s", f.Verdict)), session.OneLine(strings.TrimSuffix(f.Object+": "+f.Message, ": ")))
	}
	if survey.Limits != "" {
		s.Printf("Limits on tenants: %s\n", session.OneLine(survey.Limits))
	}
	parts := []string{fmt.Sprintf("%d run as they are", counts[local.Runs])}
	for _, verdict := range local.Verdicts {
		if verdict != local.Runs && counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], strings.ToLower(string(verdict))))
		}
	}
	if survey.RemoteCharts > 0 {
		parts[len(parts)-1] += fmt.Sprintf("; charts from elsewhere, not rendered: %d", survey.RemoteCharts)
	}
	sign := mark(!survey.Blocked())
	s.Printf("%s %s: %s\n", s.Paint(colours[sign], sign), session.OneLine(survey.Path), strings.Join(parts, ", "))
}
