# Sourced by build and convert. An image is named after an environment file, with -gpu for the CUDA variant.
containers=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
environments=$containers/../src/spotcube/environments

spec() {
    echo "$environments/${1%-gpu}.yml"
}

has_torch() {
    grep -q 'pytorch-cpu=' "$(spec "$1")"
}

# As in modules/software.nf: the tag is the digest of the pins.
tag() {
    local digest=(sha256sum)
    command -v sha256sum >/dev/null || digest=(shasum -a 256)
    "${digest[@]}" <"$(spec "$1")" | cut -c 1-12
}

cpu_names() {
    basename -s .yml "$environments"/*.yml
}

gpu_names() {
    for name in $(cpu_names); do
        if has_torch "$name"; then echo "$name-gpu"; fi
    done
}

# The names asked for, where `cpu`, `gpu` and `all` stand for many. None means all.
chosen_names() {
    local known
    known=$(cpu_names && gpu_names)
    for name in "${@:-all}"; do
        case $name in
            all) echo "$known" ;;
            cpu) cpu_names ;;
            gpu) gpu_names ;;
            *)
                if ! grep -xF -e "$name" <<<"$known"; then
                    echo "There is no image '$name'. Choose from: all cpu gpu ${known//$'\n'/ }" >&2
                    return 2
                fi
                ;;
        esac
    done
}
