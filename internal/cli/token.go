package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/basalt/basalt/internal/cli/playground"
	"github.com/basalt/basalt/internal/cluster"
)

func tokenCommand() *cobra.Command {
	var dir string
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:   "token --data DIR",
		Short: "Print a token with which nodes can join a cluster",
		Long: `Print a token for basalt serve --join. DIR is the folder of an admin node, or of a playground.

Any number of nodes can join with one token until it expires. Guard it as you do the
superuser's password: a node can read and change all of the data.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if dir == "" || lifetime <= 0 {
				return errors.New("token needs the folder of an admin node for --data, and a --ttl above zero")
			}
			token, err := cluster.NewToken(playground.AdminFolder(dir), lifetime)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "data", "", "the data folder `DIR` of an admin node")
	cmd.Flags().DurationVar(&lifetime, "ttl", 24*time.Hour, "how long the token lasts")
	return cmd
}
