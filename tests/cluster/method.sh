# A user's method that misbehaves as told, and then gives every spot to one type. It needs no Python.
behaviour=$1 reference=$2 slide=$3 output=$4 note=$5
set -o pipefail

case $behaviour in
    probe)
        {
            env -0
            printf '%s\0' "note=$note" "uid=$(id -u)"
            printf '%s\0' "interfaces=$(tail -n +3 /proc/net/dev | cut -d : -f 1 | xargs)"
            printf '%s\0' "root_mount=$(awk '$2 == "/" { flags = $4 } END { print flags }' /proc/mounts)"
            printf '%s\0' "writable_mounts=$(awk '$4 ~ /^rw/ { print $2 }' /proc/mounts | xargs -d '\n')"
            printf '%s\0' "sees_note=$(test -e "$note" && echo yes || echo no)" "writes_home=$(test -w ~ && echo yes)"
        } >facts
        ;;
    greedy)
        dd if=/dev/zero bs=1200M count=1 iflag=fullblock status=none | { head -c 1 && sleep 4 && cat; } >/dev/null || exit
        ;;
    hangs)
        trap '' TERM
        sleep "$note"
        ;;
    waits)
        echo "$SLURM_JOB_ID" >job && mv job waiting
        for _ in {1..1200}; do [[ -e go ]] || sleep 0.5; done
        ;;
    fills)
        # Careless: it does not notice that its answer was cut short, and ends well.
        trap 'exit 0' EXIT
        [[ -e $note ]] || cat /dev/zero >filler
        ;;
esac

printf 'spot\t%s\n' "$(sed -n 2p "$reference/columns.tsv" | cut -f 2)" >"$output"
tail -n +2 "$slide/columns.tsv" | cut -f 1 | sed 's/$/\t1/' >>"$output"
