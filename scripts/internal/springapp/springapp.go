// Package springapp compiles Java programs that use Spring Kafka. It needs a JDK, and Maven once for each version.
package springapp

import (
	"context"
	_ "embed"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed pom.xml
var pom []byte

// Build compiles the Java files of the folder sources into the folder classes, and returns the class path that runs
// them. Spring's jars are kept in the user's cache.
func Build(ctx context.Context, sources, classes string) (classPath string, err error) {
	jars, err := fetchJars(ctx)
	if err != nil {
		return "", err
	}
	files, err := os.ReadDir(sources)
	if err != nil {
		return "", err
	}
	libraries := filepath.Join(jars, "*")
	args := []string{"-J-XX:TieredStopAtLevel=1", "-parameters", "-proc:none", "-cp", libraries, "-d", classes}
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".java" {
			args = append(args, filepath.Join(sources, file.Name()))
		}
	}
	return classes + string(os.PathListSeparator) + libraries, run(ctx, "javac", args...)
}

// fetchJars returns the folder of jars. It appears whole or not at all, so several runs may race.
func fetchJars(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "reprise", fmt.Sprintf("spring-%08x", crc32.ChecksumIEEE(pom)))
	jars := filepath.Join(dir, "jars")
	if exists(jars) {
		return jars, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(dir, "fetch")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	project, fetched := filepath.Join(work, "pom.xml"), filepath.Join(work, "jars")
	if err := os.WriteFile(project, pom, 0o644); err != nil {
		return "", err
	}
	err = run(ctx, "mvn", "--batch-mode", "--quiet", "--file", project, "dependency:copy-dependencies", "-DoutputDirectory="+fetched)
	if err != nil {
		return "", err
	}
	if err := os.Rename(fetched, jars); err != nil && !exists(jars) {
		return "", err
	}
	return jars, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func run(ctx context.Context, name string, args ...string) error {
	if out, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s (Spring programs need a JDK and Maven): %w\n%s", name, err, out)
	}
	return nil
}
