#!/usr/bin/env bash
# Installs the pinned real agents into .tools/agents. With no argument, all six and ACP's schema.
set -euo pipefail

tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools/agents
case $(uname -sm) in
  'Linux x86_64') bun=linux-x64 arch=linux-x64 ;;
  'Linux aarch64') bun=linux-aarch64 arch=linux-arm64 ;;
  *) echo "The tests with real agents need Linux on x86-64 or ARM64." >&2; exit 1 ;;
esac

# Each agent brings its runtime as a package, so the version of the system's Node does not matter.
node=node-$arch@22.20.0
declare -A packages=(
  [omp]="--omit=optional @oh-my-pi/pi-coding-agent@18.2.3 @oh-my-pi/pi-natives-$arch@18.2.3 @oven/bun-$bun@1.5.0"
  [opencode]="opencode-$arch@1.19.5"
  [claude]="@agentclientprotocol/claude-agent-acp@0.117.1 $node"
  [codex]="@agentclientprotocol/codex-acp@2.14.1 $node"
  [gemini]="@google/gemini-cli@0.61.0 $node"
  [qwen]="@qwen-code/qwen-code@0.24.4 $node"
  [schema]="--legacy-peer-deps @agentclientprotocol/sdk@2.14.0"
)

(($#)) || set -- omp opencode claude codex gemini qwen schema
for agent; do
  wanted=${packages[$agent]:?is not one of omp, opencode, claude, codex, gemini, qwen and schema}
  folder=$tools/$agent
  [[ -f $folder/installed && $(<"$folder/installed") == "$wanted" ]] && continue
  echo "Downloading $agent from npm into $folder (up to several hundred MB): $wanted"
  rm -rf "$folder"
  mkdir -p "$folder"
  read -ra arguments <<<"$wanted"
  npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error "${arguments[@]}"
  echo "$wanted" >"$folder/installed"
done
