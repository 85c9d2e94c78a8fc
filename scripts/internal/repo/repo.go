// Package repo locates the checkout that the scripts run in.
package repo

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

const module = "github.com/reprise-kafka/reprise"

// Root returns the module's folder, from anywhere inside it.
func Root(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find %s (run this inside its checkout): %w", module, err)
	}
	return strings.TrimSpace(string(out)), nil
}
