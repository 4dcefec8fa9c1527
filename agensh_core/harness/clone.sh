# What the hub does in a clone, run there by the runner: sh clone.sh ACTION [ARGUMENT...]
# It gets NAME, EMAIL, ORIGIN, TOKEN, and PRIVATE (the copied paths, one to a line).
set -eu
export GIT_TERMINAL_PROMPT=0 GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
export GIT_AUTHOR_NAME="$NAME" GIT_AUTHOR_EMAIL="$EMAIL" GIT_COMMITTER_NAME=Agensh GIT_COMMITTER_EMAIL=hub@agensh.invalid

# Whatever the worker has done to its hooks and settings must not get in the way of saving its work.
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c commit.gpgSign=false "$@"; }
at_hub() { git -c "http.$ORIGIN.extraHeader=" -c "http.$ORIGIN.extraHeader=Authorization: Bearer $TOKEN" "$@"; }
SAVED=refs/saved/$NAME

open() {
    # Nothing else runs at the start of a life, so a lock was left by a git that was killed, perhaps by `git init`.
    [ ! -d .git ] || find .git -name '*.lock' -type f -exec rm -f {} +
    if ! git rev-parse --git-dir >/dev/null 2>&1; then
        (unset GIT_DIR GIT_WORK_TREE && git init -q --template= .)
    fi
    old=$(git config remote.origin.url || true)
    git config --remove-section "http.$old" 2>/dev/null || true
    git config --replace-all remote.origin.url "$ORIGIN"
    git config --replace-all remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
    git config --replace-all "http.$ORIGIN.extraHeader" "Authorization: Bearer $TOKEN"
    git config --replace-all "http.$ORIGIN.proxy" ""
    git config user.name "$NAME"
    git config user.email "$EMAIL"
    git config commit.gpgSign false
    git config core.editor true
    git config push.default current
    git config branch.autoSetupMerge false
    git config pull.rebase false
    mkdir -p .git/info
    # Where a project has no .gitignore, this litter would be committed, and conflict in every PR.
    [ -e .git/info/exclude ] || printf '%s\n' __pycache__/ '.*_cache/' .venv/ node_modules/ .DS_Store >.git/info/exclude
    printf '%s\n' "$PRIVATE" | while IFS= read -r path; do
        rule="/$(printf '%s' "$path" | sed 's/[][*?\\]/\\&/g')"
        [ -z "$path" ] || grep -qsxF -- "$rule" .git/info/exclude || printf '%s\n' "$rule" >>.git/info/exclude
    done
    checkpoint=$(checkpoint_at_hub)
    if [ ! -e .git/agensh-cloned ] || ! is_current; then
        git fetch -q --update-shallow origin "+refs/heads/*:refs/remotes/origin/*" "+$SAVED/*:refs/restored/*"
        if [ -n "$checkpoint" ]; then restore; else start; fi
        git for-each-ref --format='delete %(refname)' refs/restored/ | git update-ref --stdin
        echo "$checkpoint" >.git/agensh-checkpoint
        printf %s "$TOKEN" | git hash-object --stdin >.git/agensh-cloned
    fi
}

is_empty() { [ -z "$(ls -A | grep -vx .git)" ]; }

# Files with no history: the worker deleted .git, or a checkout was cut short. Keep them, and add what $1 has besides.
keep_files() {
    git read-tree "$1"
    git ls-files -z --deleted | git checkout-index -z --stdin
}

start() {
    if is_empty; then
        git checkout -q -B "$NAME/work" origin/main
    else
        git symbolic-ref HEAD "refs/heads/$NAME/work"
        keep_files origin/main
        git reset -q origin/main
    fi
}

# A checkpoint's table of contents is a blob. Its first line is "CLONE HEAD WORK BRANCH", where CLONE is the id of the
# clone that saved it, as in .git/agensh-cloned. Then come "stash COMMIT", newest first, and "branch COMMIT NAME".
checkpoint_at_hub() {
    listed=$(at_hub ls-remote "$ORIGIN" "$SAVED/contents") && echo "$listed" | cut -f1
}

# Whether the hub has no checkpoint, or one that this clone saved or started from. If not, the worker has been elsewhere.
is_current() {
    [ -z "$checkpoint" ] || [ "$checkpoint" = "$(cat .git/agensh-checkpoint 2>/dev/null)" ] ||
        [ "$(git cat-file blob "$checkpoint" 2>/dev/null | sed -n '1s/ .*//p')" = "$(cat .git/agensh-cloned)" ]
}

restore() {
    contents=$(git cat-file blob "$checkpoint")
    read -r _ saved_head saved_work saved_branch <<END
$contents
END
    if [ -e .git/agensh-cloned ] || is_empty; then
        if git rev-parse -q --verify HEAD >/dev/null && commit_files; then
            git update-ref --create-reflog refs/superseded "$work"
        fi
        echo nobody >.git/agensh-cloned # If this is cut short, the next life finds a stale clone and starts over.
        rm -rf .git/rebase-merge .git/rebase-apply .git/sequencer .git/agensh-checkpoint .git/agensh-furnished
        git checkout -q --force --detach "$saved_work"
        git clean -qffd
        git for-each-ref --format='delete %(refname)' refs/heads/ refs/stash | git update-ref --stdin
    else
        keep_files "$saved_work"
        # Nothing says whether these files are older or newer than the checkpoint's, so both are kept.
        if [ "$saved_work" != "$saved_head" ] && ! git diff --quiet "$saved_work" --; then
            git update-ref "refs/heads/$NAME/earlier-$(git rev-parse --short "$saved_work")" "$saved_work"
        fi
    fi
    echo "$contents" | while read -r kind commit branch; do
        [ "$kind" != branch ] || git rev-parse -q --verify "refs/heads/$branch" >/dev/null ||
            git update-ref "refs/heads/$branch" "$commit"
    done
    for commit in $(echo "$contents" | sed -n 's/^stash //p' | sed '1!G;h;$!d'); do
        git stash store -q -m "$(git log -1 --format=%s "$commit")" "$commit"
    done
    if [ -n "$saved_branch" ]; then git symbolic-ref HEAD "$saved_branch"; else git update-ref --no-deref HEAD "$saved_head"; fi
    git read-tree "$(git rev-parse -q --verify HEAD || echo "$saved_head")"
    git update-index -q --refresh || true
}

check_out() {
    git fetch -q --update-shallow origin "$1" +refs/heads/main:refs/remotes/origin/main
    git checkout -q --force --detach FETCH_HEAD
    git clean -qffd $2
}

is_furnished() { [ ! -e .git/agensh-furnished ] || echo yes; }

mark_furnished() { : >.git/agensh-furnished; }

# Print a tree of the files as they are, made in an index of our own so that the worker's is left alone.
snapshot() (
    export GIT_INDEX_FILE="$GIT_DIR/agensh-index-$$"
    trap 'rm -f "$GIT_INDEX_FILE"' EXIT
    cp -p .git/index "$GIT_INDEX_FILE" 2>/dev/null && git ls-files >/dev/null 2>&1 || rm -f "$GIT_INDEX_FILE"
    # Exit code 1 is a file that cannot be added, which must not cost the others. Anything higher added nothing.
    complaint=$(git add --all --ignore-errors . 2>&1) || [ $? -eq 1 ] || { echo "$complaint" >&2 && exit 1; }
    printf '%s\n' "$PRIVATE" | while IFS= read -r path; do
        [ -z "$path" ] || git --literal-pathspecs reset -q origin/main -- "$path"
    done
    git write-tree
)

# Set $head, and $work to a commit of the files as they are.
commit_files() {
    head=$(git rev-parse -q --verify 'HEAD^{commit}' || git rev-parse origin/main) && tree=$(snapshot) || return
    work=$head
    if [ "$tree" != "$(git rev-parse "$head^{tree}")" ]; then
        # Its date is its parent's, so the same files give the same commit and nothing is pushed twice.
        date=$(git log -1 --format=%cI "$head")
        work=$(GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$head" -m "Unfinished work of $NAME" "$tree")
    fi
}

stashes() { git log -g --format="$1" refs/stash -- 2>/dev/null || true; }

# The hub takes it only in place of $checkpoint.
push_checkpoint() {
    at_hub push -q "$@" --force-with-lease="$SAVED/contents:$checkpoint" --prune --no-follow-tags --no-recurse-submodules \
        "$ORIGIN" "$contents:$SAVED/contents" "+$work:$SAVED/worktree" $(stashes "+%H:$SAVED/stash-%h") \
        "+refs/heads/*:$SAVED/heads/*"
}

save() {
    clone=$(cat .git/agensh-cloned)
    commit_files
    contents=$({
        echo "${clone:-unknown} $head $work $(git symbolic-ref -q HEAD || true)"
        stashes 'stash %H'
        git for-each-ref --format='branch %(objectname) %(refname:lstrip=2)' refs/heads/
    } | git hash-object -w --stdin)
    checkpoint=$(cat .git/agensh-checkpoint 2>/dev/null || true)
    # This also fails if the answer to the last push was lost, or if branch a has given way to a/b.
    if ! push_checkpoint --atomic 2>/dev/null; then
        checkpoint=$(checkpoint_at_hub)
        is_current || { echo "the hub has a newer checkpoint, from another clone" >&2 && exit 1; }
        push_checkpoint
    fi
    echo "$contents" >.git/agensh-checkpoint
    echo "newest=$(git log -1 --format=%H --branches "$head" --fixed-strings --committer="<$EMAIL>")"
}

uncommitted() { git diff --no-ext-diff --no-color HEAD "$(snapshot)"; }

"$@"
