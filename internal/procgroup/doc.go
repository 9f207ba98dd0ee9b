// Package procgroup runs a child so that neither it, nor anything that it starts, outlives this process.
package procgroup
